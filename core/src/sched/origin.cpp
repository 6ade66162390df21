#include "sched/origin.hpp"

#include <array>
#include <bit>
#include <map>
#include <mutex>
#include <string>

#include "core/internal/log.hpp"

namespace dunlin::detail {
namespace {

constexpr Duration memory_of_hogging = 10s;
constexpr Duration longest_gap_in_a_stampede = 50ms;
constexpr unsigned blocks_of_a_stampede = 3;

constexpr unsigned site_bits = 12;
constexpr std::size_t most_probes = 32;

// Only the pages that are used cost memory. Those who find no room share `routes[0]`, which errs on the safe side.
constinit std::array<Origin, std::size_t{1} << site_bits> sites;
constinit std::array<Origin, 16'384> routes;

}  // namespace

OriginId origin_named(std::string_view name) {
  static std::mutex mutex;
  static auto& known = *new std::map<std::string, OriginId>;  // threads may outlive static objects
  const std::scoped_lock lock(mutex);
  std::string text = printable(name);
  if (const auto found = known.find(text); found != known.end()) return found->second;
  const std::size_t id = Origin::unnamed + 1 + known.size();
  if (id == routes.size()) return Origin::unnamed;
  routes[id].name = known.emplace(std::move(text), id).first->first.c_str();
  return static_cast<OriginId>(id);
}

Origin& Origin::of(OriginId route, std::source_location site) noexcept {
  if (route > unnamed) return routes[route];
  const auto* key = std::bit_cast<const void*>(site);
  const std::size_t first = reinterpret_cast<std::uintptr_t>(key) * 0x9e3779b97f4a7c15 >> (64 - site_bits);
  for (std::size_t step = 0; step < most_probes; ++step) {
    Origin& origin = sites[(first + step) % sites.size()];
    const void* seen = origin.site.load(std::memory_order_relaxed);
    if (seen == nullptr && origin.site.compare_exchange_strong(seen, key, std::memory_order_relaxed)) return origin;
    if (seen == key) return origin;
  }
  return routes[0];
}

void Origin::note_hogging(TimePoint moment) noexcept {
  hogs_until.store(moment + memory_of_hogging, std::memory_order_relaxed);
}

void Origin::suspect_long_runs(TimePoint moment) noexcept {
  if (name != nullptr && requests_since_long_run == 1) stampedes_until = moment + longest_gap_in_a_stampede;
}

void Origin::note_block(TimePoint moment) noexcept {
  note_hogging(moment);
  if (moment - last_block.exchange(moment) > longest_gap_in_a_stampede) blocks_in_a_row = 0;
  if (++blocks_in_a_row >= blocks_of_a_stampede) stampedes_until = moment + longest_gap_in_a_stampede;
}

}  // namespace dunlin::detail

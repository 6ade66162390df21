#include "poll/choose_pollers.hpp"

#include <sys/resource.h>

#include <atomic>

#include "base/runtime_log.hpp"

namespace dunlin::detail {
namespace {

constexpr unsigned largest_ring = 256;
constexpr unsigned smallest_ring = 8;
constexpr std::size_t locked_bytes_per_entry = 128;  // its share of both queues, rounded up

constinit std::atomic_flag fallback_is_told;

/// The largest rings that take no more than half of RLIMIT_MEMLOCK, which the user's other processes share.
unsigned ring_size_for(std::size_t count) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  unsigned entries = largest_ring;
  while (entries > smallest_ring && count * entries * locked_bytes_per_entry > limit.rlim_cur / 2) entries /= 2;
  return entries;
}

Result<Pollers> make_rings(std::size_t count) {
  Pollers pollers{.kind = Poller::io_uring, .each = {}};
  for (unsigned entries = ring_size_for(count); pollers.each.size() < count;) {
    if (auto poller = make_uring_poller(entries)) {
      pollers.each.push_back(*std::move(poller));
    } else if (poller.error() == std::errc::not_enough_memory && entries > smallest_ring) {
      entries /= 2;
    } else {
      return fail(poller.error());
    }
  }
  return pollers;
}

std::string_view remedy(const Error& error) noexcept {
  if (error == std::errc::not_enough_memory) return "; raise the memlock limit with ulimit -l";
  if (error == std::errc::invalid_argument) return "; it needs Linux 5.19";
  if (error == std::errc::operation_not_permitted || error == std::errc::function_not_supported) {
    return "; in a container, allow it with --security-opt seccomp=deploy/seccomp.json; elsewhere, check the sysctl "
           "kernel.io_uring_disabled";
  }
  return "";
}

}  // namespace

void keep_fallback_quiet() noexcept {
  fallback_is_told.test_and_set();
}

Result<Pollers> choose_pollers(Poller wanted, std::size_t count) {
  if (wanted != Poller::epoll) {
    auto rings = make_rings(count);
    if (rings) return rings;
    const auto reason = fmt::format("io_uring is unavailable ({}{})", rings.error(), remedy(rings.error()));
    if (wanted == Poller::io_uring) return fail(rings.error(), reason);
    if (!fallback_is_told.test_and_set()) log_from_runtime("{}; using epoll", reason);
  }
  Pollers pollers{.kind = Poller::epoll, .each = {}};
  while (pollers.each.size() < count) pollers.each.push_back(DUNLIN_TRY(make_epoll_poller()));
  return pollers;
}

}  // namespace dunlin::detail

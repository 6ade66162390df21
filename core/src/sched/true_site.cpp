#include "sched/true_site.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "sched/runtime_call.hpp"

namespace dunlin::detail {
namespace {

struct TrueSites {
  std::mutex mutex;
  std::map<std::uint64_t, Backtrace> by_goroutine;
};

TrueSites& true_sites() {
  static auto* const only = new TrueSites;  // goroutines may outlive static objects
  return *only;
}

}  // namespace

TrueSite::TrueSite(const Backtrace& calls) {
  if (const RuntimeCall call; call.goroutine() != nullptr) goroutine_ = call.goroutine()->id.load();
  const std::scoped_lock lock(true_sites().mutex);
  true_sites().by_goroutine[goroutine_] = calls;
}

TrueSite::~TrueSite() {
  const std::scoped_lock lock(true_sites().mutex);
  true_sites().by_goroutine.erase(goroutine_);
}

const StackFrame* TrueSite::of(std::uint64_t goroutine) {
  // The dump must not wait for a goroutine, which may have been suspended with the lock.
  std::unique_lock lock(true_sites().mutex, std::try_to_lock);
  if (!lock) return nullptr;
  const auto found = true_sites().by_goroutine.find(goroutine);
  if (found == true_sites().by_goroutine.end()) return nullptr;
  const Backtrace calls = found->second;
  lock.unlock();
  return in(calls);
}

const StackFrame* TrueSite::in(const Backtrace& calls) {
  const std::vector<const StackFrame*> frames = calls.telling_frames();
  const auto found =
      std::ranges::find_if(frames, [](const auto* each) { return !each->file.empty() && !each->is_library_code(); });
  return found != frames.end() ? *found : nullptr;
}

}  // namespace dunlin::detail

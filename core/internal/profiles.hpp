// Where the process spends its time. All of these are for a goroutine, park while a thread of their own works, and
// throw if they cannot have one.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/backtrace.hpp>
#include <dunlin/detail/function_ref.hpp>

#include <map>

namespace dunlin::detail {

struct ProfileKey {
  std::string route;   // empty outside a request
  std::string reason;  // what the goroutine is doing; for CPU time, empty unless the time is the kernel's
  Backtrace stack;

  friend auto operator<=>(const ProfileKey&, const ProfileKey&) = default;
};

struct ProfileValue {
  std::int64_t samples = 0;
  Duration time = {};
};

using Profile = std::map<ProfileKey, ProfileValue>;

inline constexpr Duration cpu_sample_period = 10ms;

/// Samples every thread until `until` ends. Fails with `Errc::full` if another such profile is under way.
[[nodiscard]] Result<Profile> profile_cpu(const Context& until);

/// The time for which goroutines are parked, or block their threads, until `until` ends.
[[nodiscard]] Profile profile_waits(const Context& until);

/// Every goroutine, now.
[[nodiscard]] Profile profile_goroutines();

/// The scheduler's events until `until` ends, in the JSON of Chrome's trace format. It fails as `profile_cpu` does.
[[nodiscard]] Result<std::string> record_scheduler(const Context& until);

/// Calls `fn` on a new thread. Naming addresses needs a thread's stack, and the extra Ms may all be stuck.
void run_on_own_thread(FunctionRef<void()> fn);

}  // namespace dunlin::detail

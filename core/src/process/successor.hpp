// The new process of a restart, as the old one sees it.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/core/time.hpp>

#include <sys/types.h>

#include <optional>

#include "process/inheritance.hpp"

namespace dunlin::detail {

/// It logs what happens, and tells systemd. None of its calls waits for the new process.
class Successor {
 public:
  enum class State : std::uint8_t { starting, ready, failed };

  /// How often to `check`.
  static constexpr Duration period = 10ms;

  /// Runs whichever file is now at the path that this program was started by, with the arguments, the environment and
  /// the working directory that this one began with. Nothing if it cannot.
  static std::optional<Successor> start(std::vector<NamedListener> listeners);

  /// At `ready`, the `handover` has happened. A successor that has `failed` has ended.
  State check();

  /// Tells it to end, and no longer believes it if it says that it is ready. A second call kills it.
  void dismiss() noexcept;

 private:
  Successor(pid_t pid, UniqueFd link) noexcept;

  pid_t pid_;
  UniqueFd link_;
  TimePoint deadline_;
};

/// Logs why.
void refuse_restart();

/// Such as "exited with status 1".
std::string fate_of(int wait_status);

}  // namespace dunlin::detail

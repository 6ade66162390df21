// Broadcasts among the worker processes of one program. They pass through the supervisor, which puts them in one order.
#pragma once

#include <dunlin/core/context.hpp>

#include <memory>
#include <optional>
#include <source_location>
#include <string>

namespace dunlin::detail {

/// Its functions are called on a plain thread, one at a time.
class WorkerListener {
 public:
  virtual void on_message(std::string_view message) = 0;
  /// This process fell too far behind, or has lost its supervisor; or the other program of a restart has published.
  virtual void on_gap() = 0;
  /// The listener is older than the fork, so every worker has a copy of it.
  virtual void on_fork() = 0;

 protected:
  ~WorkerListener() = default;
};

/// Whether the process may yet be forked into workers.
[[nodiscard]] bool may_yet_fork() noexcept;

/// A name that the same object has in every worker. There is none for an object that was made once the server was
/// running, unless it is static: which of them is made first then depends on each worker's clients. If a worker makes
/// several by the same chain of calls, nothing says which is which, so they get each other's broadcasts as gaps.
[[nodiscard]] std::optional<std::string> name_among_workers(const void* object, std::source_location site);

/// It may park. From its return, `listener` gets every broadcast under `name`.
void listen_to_workers(const std::string& name, std::weak_ptr<WorkerListener> listener);
/// Forgets the listeners under `name` that have expired.
void stop_listening_to_workers(const std::string& name) noexcept;

/// False if this process is not a worker, or has lost its supervisor.
[[nodiscard]] bool can_reach_workers() noexcept;

/// How many it can reach, including itself.
[[nodiscard]] std::size_t count_workers() noexcept;

/// Says that this program has published something that, in a restart, the other program's listeners miss. It may
/// park. A broadcast says the same with `Broadcasting::news`.
void note_publication();

enum class Broadcasting : bool { housekeeping, news };

/// If it fails, nothing was sent. Otherwise it parks until this process's own listeners have had the message, or `ctx`
/// ends.
[[nodiscard]] Result<> broadcast_to_workers(const Context& ctx, std::string_view name, std::string_view message,
                                            Broadcasting kind = Broadcasting::housekeeping);

}  // namespace dunlin::detail

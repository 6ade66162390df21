// In a restart two programs serve for a while, and their hubs are separate: the versions may not even have the same
// ones. So each sends a byte on the link between them when it publishes, and the other tells its subscribers of a gap.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/core/time.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <atomic>
#include <mutex>
#include <vector>

namespace dunlin::detail {

/// Any thread may use it, and no call waits. A supervisor speaks for its workers.
class Overlap {
 public:
  /// How often to `attend`.
  static constexpr Duration period = 100ms;

  static Overlap& get();

  /// For a link that is still in use for the handover. From now on, what this program publishes is owed to it.
  void expect_link() noexcept;
  /// Follows `expect_link`. `link` is invalid if the restart has failed.
  void add(UniqueFd link);
  /// For a supervisor, before it forks.
  [[nodiscard]] Result<> share_with_workers();
  /// For a worker.
  void forget() noexcept;
  /// For a worker. It reads shared memory, since a message could arrive after the other program has begun to serve.
  [[nodiscard]] bool is_on_in_supervisor() const noexcept { return *is_on_for_workers_; }

  [[nodiscard]] bool is_on() const noexcept { return is_on_.load(std::memory_order_relaxed); }
  void note_publication() noexcept;
  /// Returns whether to tell of a gap now. A gap closes WebSockets, so while the other program goes on publishing, the
  /// gaps come further and further apart. The last comes when that program ends.
  [[nodiscard]] bool attend() noexcept;

 private:
  /// These need mutex_.
  void update_is_on() noexcept;
  void tell_all_but(int source) noexcept;

  std::mutex mutex_;  // for all that follows
  std::vector<UniqueFd> links_;
  bool expects_link_ = false;
  bool owes_news_ = false;
  bool has_news_ = false;
  Duration pause_ = period;
  TimePoint next_gap_;
  std::atomic<bool> is_on_ = false;
  std::atomic<bool>* is_on_for_workers_ = &is_on_;
};

}  // namespace dunlin::detail

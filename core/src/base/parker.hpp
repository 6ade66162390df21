// The half of parking that wakers see. It knows nothing of scheduling, so timers and pollers can use it.
//
// A waiter *arms* its Parker, and tells each source of wake-ups about it. A source *claims* the Parker: of all who try,
// exactly one succeeds. The winner may then write to the waiter's memory, and must hand the Parker to the scheduler.
// A waiter leaves every source before it arms again, except its timer, which checks the epoch instead.
#pragma once

#include <dunlin/core/time.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/clock.hpp"
#include "base/cpu.hpp"

namespace dunlin::detail {

/// Who won.
enum class Wake : std::uint8_t { pending, ready, timeout, canceled };

class Parker {
 public:
  enum class Kind : std::uint8_t { goroutine, thread };

  /// A look at the Parker by a waker that it may have left.
  struct Sighting {
    std::uint64_t state;
    TimePoint deadline;  // never, unless it is armed
  };

  /// When a netpoller claimed it; or anyone, if it is timed.
  struct Stamp {
    TimePoint moment;
    bool is_late;  // what it waited for may have happened long before
  };

  explicit Parker(Kind kind) noexcept : kind_(kind) {}

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

  void arm(TimePoint deadline) noexcept {
    deadline_.store(deadline, std::memory_order_relaxed);
    const std::uint64_t next_epoch = (state_.load(std::memory_order_relaxed) | held | wake_mask) + 1;
    state_.store(next_epoch, std::memory_order_release);  // pairs with sight()
  }

  [[nodiscard]] bool claim(Wake wake) noexcept { return claim(wake, state_.load(std::memory_order_relaxed)); }

  /// Fails also if the wait that was seen is over.
  [[nodiscard]] bool claim(Wake wake, std::uint64_t seen) noexcept {
    if ((seen & wake_mask) != 0) return false;
    const std::uint64_t pending = seen &= ~held;
    if (state_.compare_exchange_strong(seen, pending | std::to_underlying(wake), std::memory_order_acq_rel)) {
      if ((pending & timed) != 0) [[unlikely]]
        stamp_now();
      return true;
    }
    return seen == (pending | held) && claim_when_let_go(wake, pending);
  }

  /// For the dump: if it is armed, makes every claim wait until `let_go`.
  [[nodiscard]] bool hold() noexcept {
    std::uint64_t pending = state_.load(std::memory_order_relaxed) & ~(held | wake_mask);
    return state_.compare_exchange_strong(pending, pending | held, std::memory_order_acquire);
  }
  void let_go() noexcept { state_.fetch_and(~held, std::memory_order_release); }

  [[nodiscard]] Sighting sight() const noexcept {
    const std::uint64_t state = state_.load(std::memory_order_acquire);
    return {state, (state & wake_mask) == 0 ? deadline_.load(std::memory_order_relaxed) : never};
  }

  [[nodiscard]] Wake wake() const noexcept {
    return static_cast<Wake>(state_.load(std::memory_order_relaxed) & wake_mask);
  }

  /// For the waiter, while it runs. Every claim of a timed Parker stamps it.
  void set_timed(bool is_on) noexcept {
    is_on ? state_.fetch_or(timed, std::memory_order_relaxed) : state_.fetch_and(~timed, std::memory_order_relaxed);
  }
  [[nodiscard]] bool is_timed() const noexcept { return (state_.load(std::memory_order_relaxed) & timed) != 0; }

  /// For whoever has claimed it. The record has no room to spare, so the stamp takes the place of the deadline, as a
  /// time that no deadline has. A timer that reads it fails to claim, since the wait is over.
  void stamp(Stamp stamp) noexcept {
    const Duration code = 2 * stamp.moment.time_since_epoch() + Duration(stamp.is_late ? 1 : 0);
    deadline_.store(TimePoint::min() + code, std::memory_order_relaxed);
  }

  /// For the waiter, once it runs. Nothing if its last wait ended in another way, or it has taken the stamp before.
  std::optional<Stamp> take_stamp() noexcept {
    const TimePoint stored = deadline_.load(std::memory_order_relaxed);
    if (stored == TimePoint::min() || stored >= TimePoint(Duration::min() / 2)) return std::nullopt;
    deadline_.store(never, std::memory_order_relaxed);
    const Duration code = stored - TimePoint::min();
    return Stamp{TimePoint(code / 2), code.count() % 2 != 0};
  }

 private:
  friend class ReadyList;

  static constexpr std::uint64_t wake_mask = 3;
  static constexpr std::uint64_t held = 4;
  static constexpr std::uint64_t timed = std::uint64_t{1} << 63;

  [[gnu::cold, gnu::noinline]] void stamp_now() noexcept { stamp({real_now(), false}); }

  [[gnu::cold, gnu::noinline]] bool claim_when_let_go(Wake wake, std::uint64_t pending) noexcept {
    spin_until([&] { return state_.load(std::memory_order_relaxed) != (pending | held); });
    return claim(wake, pending);
  }

  std::atomic<std::uint64_t> state_{std::to_underlying(Wake::ready)};  // `timed`, the epoch, `held`, and a Wake
  std::atomic<TimePoint> deadline_{never};                             // written by the waiter; or a Stamp
  Parker* next_ = nullptr;                                             // whoever has it in a ReadyList
  Kind kind_;
};

/// Parkers that have been claimed and are on their way to run, in order.
class ReadyList {
 public:
  ReadyList() noexcept = default;
  ReadyList(ReadyList&& other) noexcept { append(other); }
  ReadyList& operator=(ReadyList&&) = delete;
  ~ReadyList() = default;

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  void push(Parker& parker) noexcept {
    (empty() ? head_ : tail_->next_) = &parker;
    tail_ = &parker;
    ++size_;
  }

  /// Claims `parker`, if there is one, and adds it if that succeeds.
  bool claim(Parker* parker, Wake wake = Wake::ready) noexcept {
    if (parker == nullptr || !parker->claim(wake)) return false;
    push(*parker);
    return true;
  }

  Parker* pop() noexcept {
    if (empty()) return nullptr;
    --size_;
    return std::exchange(head_, head_->next_);
  }

  void stamp_all(Parker::Stamp stamp) const noexcept {
    Parker* parker = head_;
    for (std::size_t left = size_; left != 0; --left) std::exchange(parker, parker->next_)->stamp(stamp);
  }

  void reverse() noexcept {
    Parker* previous = nullptr;
    tail_ = head_;
    for (std::size_t i = 0; i < size_; ++i) previous = std::exchange(head_, std::exchange(head_->next_, previous));
    head_ = previous;
  }

  /// Moves all of `other` to the end.
  void append(ReadyList& other) noexcept {
    if (other.empty()) return;
    (empty() ? head_ : tail_->next_) = other.head_;
    tail_ = other.tail_;
    size_ += std::exchange(other.size_, 0);
  }

 private:
  Parker* head_ = nullptr;
  Parker* tail_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace dunlin::detail

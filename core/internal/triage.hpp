// A queue that tells a burst from an overload, and in an overload refuses what it cannot serve in time.
//
// It begins as CoDel does, from how long its members have waited, and so needs no figure for capacity. But CoDel
// refuses a part of any large burst, and serves the first seconds of an overload late. So here a member that has
// waited 200 ms becomes *stale*, and gives way to any that is about to. After a burst or a pause few are about to, and
// the stale are served in order. In an overload there always is one, so those who are served have waited less than
// 200 ms, and the stale get no turns. The queue then *stands*: the stale are refused, and so is anyone who waits 100
// ms, until nobody has for a while. Clients who send in waves leave the stale some turns, so the queue also stands if
// it goes on growing.
#pragma once

#include <dunlin/core/time.hpp>
#include <dunlin/detail/list.hpp>

#include <cstddef>

namespace dunlin::detail {

class Parker;

/// Its user locks it.
class Triage {
 public:
  static constexpr Duration longest_fresh_wait = 200ms;

  /// It lives on the stack of whoever waits.
  struct Member : ListNode<Member> {
    Parker* parker = nullptr;
    TimePoint since;
    bool may_be_refused = true;
    bool is_stale = false;
    bool is_refused = false;
  };

  void add(Member& member) noexcept {
    fresh_.push_back(member);
    if (member.since >= trial_.began) ++trial_.arrivals;
  }
  /// Does nothing to one that has been taken out.
  void remove(Member& member) noexcept;

  [[nodiscard]] bool has_stale() const noexcept { return stale_count_ != 0; }
  /// Forgets how slowly the stale have been served so far.
  void restart_trial(TimePoint moment) noexcept { trial_ = {.began = moment, .last_review = moment}; }

  /// Comes before each turn is given. Moves those who are refused to `refused`.
  void review(TimePoint moment, List<Member>& refused) noexcept;
  /// Takes out the member whose turn it is, if there is any.
  Member* next(TimePoint moment) noexcept;

 private:
  /// It lasts while there are stale members and the queue does not stand.
  struct Trial {
    TimePoint began = {};
    TimePoint last_review = {};
    Duration longest_gap = {};  // between reviews; it is left out, since the process or a dependency may have paused
    std::size_t reviews = 0;
    std::size_t stale_served = 0;
    std::size_t served = 0;
    std::size_t arrivals = 0;
  };

  bool fails_to_clear(TimePoint moment) noexcept;

  List<Member> fresh_;
  List<Member> stale_;
  std::size_t stale_count_ = 0;
  TimePoint stands_until_;
  Trial trial_;
};

}  // namespace dunlin::detail

// The supervisor's side of broadcasts among workers. Each worker has a line for them beside its link, so a backlog
// delays no other message, and a worker that has been replaced keeps its line while it drains.
//
// While a worker is behind and catching up, the switchboard takes no more broadcasts, which slows the publishers to its
// pace. A worker that has stopped holds up nobody. It loses what does not fit its backlog, and is told so.
#pragma once

#include <dunlin/core/time.hpp>

#include <poll.h>

#include <list>
#include <set>
#include <vector>

#include "process/link.hpp"

namespace dunlin::detail {

/// The body of a broadcast, an echo or a gap. It is a view of the text that it was read from.
struct Broadcast {
  /// The name in a gap that is for every listener.
  static constexpr std::string_view everyone = "*";

  [[nodiscard]] std::string to_body() const;
  [[nodiscard]] static Broadcast from_body(std::string_view body) noexcept;

  std::string_view name;
  std::size_t namesakes = 0;  // how many listeners the sender has made at the same place
  bool is_news = false;       // see note_publication
  std::string_view message = {};
};

class Switchboard {
 public:
  /// `line` must not block. It is dropped when its worker ends.
  void add(UniqueFd line) { lines_.push_back({Link(std::move(line))}); }

  /// Returns the latest time for the next call of `attend`.
  TimePoint add_to(std::vector<pollfd>& polled) const;
  void attend();
  void tell_all_of_gap();

 private:
  struct Line {
    void tell_of_gaps();

    Link link;
    bool is_listening = false;  // from its first broadcast, so that a program with no hub is sent nothing
    TimePoint last_progress = {};
    std::set<std::string, std::less<>> gaps = {};  // the names that have lost messages, until it is told
  };

  /// In the past, unless a worker is catching up.
  [[nodiscard]] TimePoint paused_until() const noexcept;
  void forward(const Line& from, std::string_view body);

  std::list<Line> lines_;
};

}  // namespace dunlin::detail

// The supervisor's side of broadcasts among workers. Each worker has a line for them beside its link, so a backlog
// delays no other message, and a worker that has been replaced keeps its line while it drains.
#pragma once

#include <poll.h>

#include <list>
#include <vector>

#include "process/link.hpp"

namespace dunlin::detail {

class Switchboard {
 public:
  /// `line` must not block. It is dropped when its worker ends.
  void add(UniqueFd line) { lines_.push_back({Link(std::move(line))}); }

  void add_to(std::vector<pollfd>& polled) const;
  void attend();

 private:
  struct Line {
    Link link;
    bool is_listening = false;  // from its first broadcast, so that a program with no hub is sent nothing
    bool has_gap = false;       // of which it has not been told
  };

  void forward(const Line& from, std::string_view body);

  std::list<Line> lines_;
};

}  // namespace dunlin::detail

#pragma once

namespace dunlin::detail {

struct Handover;

/// The protocol that a response of status 101 switches to.
class Upgrade {
 public:
  Upgrade() = default;
  Upgrade(const Upgrade&) = delete;
  Upgrade& operator=(const Upgrade&) = delete;
  virtual ~Upgrade() = default;

  /// Runs in the connection's goroutine, which ends afterwards. The connection must stay where this puts it for as
  /// long as the Upgrade lives, since the Request refers to it.
  virtual void take_over(Handover& handover) = 0;
};

}  // namespace dunlin::detail

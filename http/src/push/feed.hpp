#pragma once

#include "push/subscriber.hpp"

namespace dunlin::detail {

/// The subscriber behind an `http::Subscription`, whose owner comes for its mail.
class Feed final : public Subscriber {
 public:
  Feed() noexcept : Subscriber(Kind::event_stream) {}
  ~Feed() { leave_all(); }

  /// Parks until there is some mail, and gives all of it, or only the oldest.
  Result<Mail> receive(const Context& ctx, bool only_one);

  /// From the history. It comes first, and is no part of the queue: or a client that had been away long would be cut
  /// off as slow each time that it came back. Set before the Feed is handed out.
  Mail replay;
  bool has_gap = false;

 private:
  void on_mail() override { changed_.notify_all(); }
  void on_overflow() override;

  Cond changed_;
  bool cut_off_ = false;  // mutex_
};

}  // namespace dunlin::detail

#pragma once

#include "push/subscriber.hpp"

namespace dunlin::detail {

/// The subscriber behind an `http::Subscription`, whose owner comes for its mail.
class Feed final : public Subscriber {
 public:
  Feed() noexcept : Subscriber(Kind::event_stream) {}
  ~Feed() { leave_all(); }

  /// Parks until there is something in hand: if need be all of the queue, or only its oldest.
  Result<> collect(const Context& ctx, bool only_one);

  // These are the owner's.

  /// It begins with what is replayed from the history, which is thus no part of the queue: or a client that had been
  /// away long would be cut off as slow each time that it came back.
  Mail in_hand;
  std::string position;  // an id to resume from, for a client that loses its connection before the first event
  bool has_gap = false;

 private:
  void on_mail(BackgroundWriter::Crowd* /*writers*/) override { changed_.notify_all(); }
  void on_overflow() override;

  Cond changed_;
  bool cut_off_ = false;  // mutex_
};

}  // namespace dunlin::detail

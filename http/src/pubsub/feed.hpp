#pragma once

#include <dunlin/detail/hooks.hpp>

#include <atomic>

#include "pubsub/subscriber.hpp"

namespace dunlin::http::detail {

/// The subscriber behind an `http::Subscription`, whose owner comes for its mail.
class Feed final : public Subscriber {
 public:
  Feed() noexcept : Subscriber(Takes::text) {}
  ~Feed() { leave_all(); }

  /// Parks until there is something in hand: if need be all of the queue, or only its oldest.
  Result<> collect(const Context& ctx, bool only_one);

  /// Says that the owner does nothing but pass the mail on to `outlet`; or with null, that it has stopped.
  void set_outlet(const http::BodyWriter* outlet);

  // These are the owner's.

  /// It begins with what is replayed from the history, which is thus no part of the queue: or a client that had been
  /// away long would be cut off as slow each time that it came back.
  Mail in_hand;
  std::string position;         // an id to resume from, for a client that loses its connection before the first event
  bool tells_position = false;  // or the owner may be giving ids of its own
  bool has_gap = false;
  bool has_told_of_gap = false;

 private:
  void on_mail(BackgroundWriter::Crowd& /*writers*/) override { changed_.notify_all(); }
  bool reader_has_room() override;
  void on_overflow() override;
  bool on_gap() override { return false; }

  // The owner sets these before it has mutex_, for which it may have to wait; but clears the second under it.
  std::atomic<GoroutineHome> owner_;
  std::atomic<bool> is_collecting_{false};

  // mutex_ guards these.
  Cond changed_;
  const http::BodyWriter* outlet_ = nullptr;
  bool cut_off_ = false;
};

}  // namespace dunlin::http::detail

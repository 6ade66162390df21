// A hub's side of whoever it sends to: a bounded queue, and the topics that fill it.
#pragma once

#include <dunlin/core/mutex.hpp>
#include <dunlin/detail/list.hpp>
#include <dunlin/http/hub.hpp>

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/internal/background_writer.hpp"
#include "pubsub/mark.hpp"

namespace dunlin::http::detail {

class Subscriber;

/// A form of an event that some subscribers send. The first to ask has it made, so all must pass the same `encode`.
class Encoding {
 public:
  const std::string& of(const http::Event& event, std::string (&encode)(const http::Event&)) const {
    if (is_made_.load(std::memory_order_acquire)) return bytes_;
    const std::scoped_lock lock(mutex_);
    if (!is_made_.load(std::memory_order_relaxed)) bytes_ = encode(event);
    is_made_.store(true, std::memory_order_release);
    return bytes_;
  }

 private:
  mutable Mutex mutex_;
  mutable std::string bytes_;  // mutex_, until is_made_
  mutable std::atomic<bool> is_made_ = false;
};

/// One publication, which every queue shares.
struct Posting {
  http::Event event;
  bool is_binary;
  bool may_be_dropped;  // a socket has one queue, and may be in hubs of both policies
  Mark mark = {};
  bool is_gap = false;
  std::uint64_t serial = 0;  // among all hubs; given under the hub's mutex
  Encoding streamed = {};
  Encoding deflated = {};
};

inline http::Event gap_event() {
  return {.data = "some events may have been missed", .type = "gap"};
}

using Mail = std::list<std::shared_ptr<const Posting>>;

/// What a posting has done to a queue, in rising order.
enum class Backlog : std::uint8_t {
  nothing_new,
  past_half,  // for the first time since it was empty
  past_limit  // through no fault of its reader's
};

struct Topic;

struct Membership : ListNode<Membership> {
  Subscriber* subscriber = nullptr;
  Topic* topic = nullptr;
};

class Subscriber {
 public:
  enum class Takes : bool { text, text_and_binary };

  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;

  // These five need the hub's mutex.

  void join(const std::shared_ptr<Topics>& hub, std::string_view name);
  void leave(Topics& hub, std::string_view name);
  /// Adds to `writers` one that the caller must start.
  Backlog offer(const std::shared_ptr<const Posting>& posting, std::size_t max_queued,
                BackgroundWriter::Crowd& writers);
  /// Whether the queue is still `past_limit`, and has not been emptied since `posting` came: or else other publishers
  /// could keep one waiting for ever.
  [[nodiscard]] bool holds_up(const Posting& posting, std::size_t max_queued);
  /// Returns true if this kind of subscriber cannot tell a gap event from any other, and is being closed instead.
  bool close_for_gap();

 protected:
  explicit Subscriber(Takes takes) noexcept : takes_(takes) {}
  ~Subscriber() = default;

  /// Comes before the destructor, and needs no mutex. No hub calls this subscriber afterwards.
  void leave_all();

  // These need `mutex_`.

  /// The queue is no longer empty.
  virtual void on_mail(BackgroundWriter::Crowd& writers) = 0;
  /// Whether all that the mail waits for is a goroutine's turn. It must not park.
  virtual bool reader_has_room() = 0;
  /// The queue was full, and has been dropped.
  virtual void on_overflow() = 0;
  /// See `close_for_gap`.
  virtual bool on_gap() = 0;

  [[nodiscard]] bool has_mail() const noexcept { return queue_ != nullptr; }
  Mail take_mail() noexcept;
  std::shared_ptr<const Posting> take_oldest() noexcept;
  /// What is in the queue stays there.
  void refuse_mail() noexcept { refuses_ = true; }

  mutable Mutex mutex_;

 private:
  using Memberships = std::map<std::uint64_t, Membership>;  // by topics' numbers, whose order a simulation can repeat

  struct Queue {
    Mail mail;
    std::size_t size = 0;
    bool is_behind = false;
  };

  bool make_room(const Posting& posting, std::size_t max_queued);

  // mutex_ guards all of these, and each membership's hub's its links.
  Membership first_;  // most subscribers have one topic, and a map would cost each a hundred bytes
  std::unique_ptr<Memberships> others_;
  std::unique_ptr<Queue> queue_;  // only while there is mail
  bool refuses_ = false;
  bool is_leaving_ = false;  // from then on the memberships are leave_all's, which does not hold mutex_
  const Takes takes_;
};

}  // namespace dunlin::http::detail

// A client's HTTP/2 connection, which many calls share.
//
// Its goroutine reads, pings a server that has fallen silent, and closes the connection once that is of no more use.
// Each call sends its own request, and takes its reply from a ClientStream.
#pragma once

#include <dunlin/http/client.hpp>

#include <unordered_map>

#include "message/response_head.hpp"
#include "wire/h2_wire.hpp"

namespace dunlin::http::detail::h2 {

class ClientSession;

/// Where one call and its connection meet. The call owns it, and the session's mutex guards it.
struct ClientStream {
  /// A stream's window starts at this, and grows while its reader keeps up.
  static constexpr std::int32_t first_window = 256 << 10;

  /// Nothing more will come.
  [[nodiscard]] bool is_over() const noexcept { return has_ended || failure; }

  std::int32_t id = 0;
  Cond changed;
  bool is_open = false;   // to nghttp2
  bool was_sent = false;  // its head
  std::optional<Error> failure;
  bool was_refused = false;  // by a server that has not acted on it
  bool was_lost = false;     // with its connection

  std::string_view unsent;  // of the request's body
  bool nothing_follows = false;
  http::Headers request_trailers;

  std::vector<ResponseHead> interim_heads;
  std::optional<ResponseHead> head;
  bool has_head = false;      // the final one, taken or not
  std::size_t head_size = 0;  // of all its header blocks but the trailers, or else of those
  Buffer inbox;
  Buffer trailers;
  bool has_ended = false;  // the reply is whole
};

/// One call's claim on a session, which does not close while it has any.
class Seat {
 public:
  Seat() noexcept = default;
  explicit Seat(std::shared_ptr<ClientSession> session) noexcept;
  Seat(Seat&& other) noexcept = default;
  Seat& operator=(Seat other) noexcept {
    session_.swap(other.session_);
    return *this;
  }
  ~Seat();

  /// An empty one if the session takes no more calls, or has as many as its server allows.
  static Seat if_free(const std::shared_ptr<ClientSession>& session) noexcept;

  explicit operator bool() const noexcept { return session_ != nullptr; }
  ClientSession* operator->() const noexcept { return session_.get(); }
  [[nodiscard]] const std::shared_ptr<ClientSession>& session() const noexcept { return session_; }

 private:
  std::shared_ptr<ClientSession> session_;
};

class ClientSession final : public Wire {
 public:
  /// Waits for the server's settings, so that no call is sent past a limit that it has not heard of.
  static Result<Seat> open(const Context& ctx, net::Conn conn, const http::ClientOptions& options);

  ClientSession(net::Conn conn, const http::ClientOptions& options);

  // Any thread may call these.

  [[nodiscard]] bool is_usable() const noexcept;
  [[nodiscard]] std::size_t calls() const noexcept { return calls_.load(); }
  [[nodiscard]] TimePoint last_used() const noexcept { return last_used_.load(); }
  [[nodiscard]] TimePoint last_heard() const noexcept { return last_heard_.load(std::memory_order_relaxed); }
  /// It takes no more calls, and closes when it has none.
  void retire();

  // For calls. These need the mutex.

  /// Waits while the server's limit is reached. If it fails, nothing has been sent.
  Result<> await_room(const Context& ctx, std::unique_lock<Mutex>& lock);
  Result<> submit(ClientStream& stream, std::span<const nghttp2_nv> fields);
  /// Resets the stream if it is open. Afterwards the session does not know of it.
  void cancel(ClientStream& stream, const Error& why);

 private:
  friend class Seat;
  class Reader;
  struct Callbacks;

  static void configure(nghttp2_session_callbacks* callbacks, nghttp2_option* choices) noexcept;
  static ssize_t offer_content(nghttp2_session* engine, std::int32_t id, std::uint8_t* target, std::size_t most,
                               std::uint32_t* flags, nghttp2_data_source* source, void* wire) noexcept;

  void greet(SocketRoutine& reader);
  Result<> feed(std::string_view bytes);
  Result<TimePoint> tend();
  Result<TimePoint> keep_alive(TimePoint moment);
  void end(const Error& why);
  void forget(ClientStream& stream);
  void wake_by(TimePoint moment) noexcept;
  void after_writing(const Result<>& outcome) override;
  [[nodiscard]] TimePoint closes_at() const noexcept;

  const std::size_t max_header_;
  const Duration idle_timeout_;
  const TimePoint too_old_at_;
  const Duration ping_interval_;
  const Duration later_ping_interval_;
  const Duration ping_timeout_;

  std::atomic<std::size_t> calls_{0};  // Seats
  // These are written under the mutex.
  std::atomic<std::size_t> stream_limit_{0};
  std::atomic<TimePoint> last_used_{now()};
  std::atomic<TimePoint> last_heard_{};
  std::atomic<bool> is_retired_{false};

  // The mutex guards all that follows.
  Cond changed_;  // the greeting, the room for streams, or the end
  std::unordered_map<std::int32_t, ClientStream*> streams_;
  bool is_greeted_ = false;
  std::optional<Error> fault_;  // why it has ended, or is about to
  int status_ = 0;              // of the header block that is coming
  Buffer lines_;                // the same

  TimePoint wakes_at_ = never;      // the reader, at the latest
  TimePoint silent_since_ = never;  // while the server owes something
  TimePoint pinged_at_ = never;
  int barren_pings_ = 0;  // since the server last sent a part of a reply
};

}  // namespace dunlin::http::detail::h2

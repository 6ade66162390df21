// What the handles of one WebSocket share with its goroutines.
//
// One goroutine reads, and hibernates: see reader.hpp. `send` writes for itself, and posts a short message without
// parking. Pongs, a hub's mail and the Close frame are queued, since whoever has those must not wait for the peer; they
// leave with the next `send`, or by a writer that lives only while there are any.
#pragma once

#include <dunlin/detail/allowance.hpp>
#include <dunlin/http/websocket.hpp>

#include "codec/ws/frame.hpp"
#include "core/internal/background_writer.hpp"
#include "core/internal/socket_routine.hpp"
#include "net/internal/conn_access.hpp"
#include "pubsub/subscriber.hpp"
#include "websocket/terms.hpp"

namespace dunlin::http::detail::ws {

class Link final : public BackgroundWriter, public Subscriber {
 public:
  /// Why the connection is closing, or has ended.
  struct Ending {
    http::CloseStatus status;
    Error cause;  // what `recv` fails with
    TimePoint deadline;
    bool frame_sent = false;
  };

  /// What becomes of the messages that come between this side's Close and the peer's.
  enum class Late : bool { dropped, delivered };

  /// `first_bytes` go before any frame. The connection's Context is a child of `parent`.
  static std::shared_ptr<Link> make(net::Conn conn, Role role, const http::WebSocketLimits& limits, Agreement agreement,
                                    const Context& parent, Buffer first_bytes = {});
  Link(net::Conn conn, Role role, const http::WebSocketLimits& limits, Agreement agreement, Context parent);

  [[nodiscard]] net::Conn& conn() noexcept { return conn_; }
  [[nodiscard]] Role role() const noexcept { return role_; }
  [[nodiscard]] const http::WebSocketLimits& limits() const noexcept { return terms_->limits; }
  [[nodiscard]] std::string_view protocol() const noexcept { return terms_->agreement.protocol; }
  [[nodiscard]] WindowBits window() const noexcept { return terms_->agreement.window; }
  /// It ends when the server's drain runs out.
  [[nodiscard]] const Context& parent() const noexcept { return parent_; }

  /// A child of that, for handlers, which also ends with the connection. These two are for whoever calls the handlers.
  [[nodiscard]] const CancelContext& context();
  /// Frees it, unless a handler has kept a copy: it would be an eighth of what an idle connection costs.
  void drop_context();

  // Sending.

  Result<> send(const Context& ctx, Opcode opcode, std::string_view payload);
  /// Does not wait. Of those that pile up for a peer that does not read, only the latest are kept.
  void queue_control(Opcode opcode, std::string_view payload);
  /// Sends what is queued. With `to_the_kernel`, it does not leave any of it posted.
  Result<> flush(const Context& ctx, bool to_the_kernel);

  /// Whether a ping or a pong still waits behind a message.
  [[nodiscard]] bool has_queued_control() const;

  // Receiving.

  /// Says that messages do not go to `recv`.
  void forgo_inbox();
  Result<http::Message> recv(const Context& ctx);
  /// Parks until the last message has been taken, and then moves from `message`.
  Result<> hand_in(const Context& ctx, http::Message& message);

  // Closing. Only the first cause counts.

  /// Queues the Close frame, and tells the reader.
  void close(http::CloseStatus status, Error cause, Late late = Late::dropped);
  /// The same for what the peer has sent; but first it parks until whoever took the last message has come for another,
  /// or has closed the connection, or `patience` ends.
  void close_after_answer(const Context& patience, http::CloseStatus status, Error cause);
  /// Resets the connection.
  void abort(Error cause);
  [[nodiscard]] bool is_closing() const noexcept { return closing_.load(std::memory_order_acquire); }
  [[nodiscard]] bool drops_messages() const;
  /// Needs `is_closing()`. Its status and cause are constant, and its deadline is the reader's.
  [[nodiscard]] const Ending& ending() const noexcept { return *ending_; }
  Result<> await_end(const Context& ctx);

  // For the reader.

  void hasten_close(TimePoint latest) noexcept { ending_->deadline = std::min(ending_->deadline, latest); }
  void set_reader(SocketRoutine& reader);
  /// Closes the socket, ends the Context and leaves every hub. `cause` is for a connection that had no Close frame.
  void end(Error cause);

 private:
  struct Unread {
    http::Message message;
    Allowance allowance = {};
  };

  void end_context(std::unique_lock<Mutex>& lock);
  void begin_closing(http::CloseStatus status, Error cause, Late late);
  Result<> write_queued(const Context& ctx, std::unique_lock<Mutex>& lock, Buffer& output);
  Result<> put(const Context& ctx, Buffer& output, Opcode opcode, std::string_view payload,
               std::string_view deflated = {});
  Result<> write(const Context& ctx, Buffer& output, std::string_view tail = {});

  void write_out(bool stalled) override;
  void on_mail(Crowd& writers) override { writers.push_back(shared_from_this()); }
  /// Once the drain has run out, no writer comes for the mail.
  bool reader_has_room() override {
    return ConnAccess::socket(conn_).has_room() && !parent_.done() && can_run_writer();
  }
  void on_overflow() override;
  bool on_gap() override;

  // The small fields come first, where they lie in the padding of the base.
  const Role role_;
  std::atomic<bool> closing_{false};  // set after ending_
  // mutex_ guards these five.
  bool receiver_is_busy_ : 1 = false;
  bool drops_messages_ : 1 = false;
  bool context_ended_ : 1 = false;
  bool ended_ : 1 = false;
  bool has_inbox_ : 1 = true;

  net::Conn conn_;
  const Context parent_;
  const Terms::Shared terms_;
  Mutex write_turn_;  // taken before mutex_, which is never held across I/O and guards all that follows
  Cond changed_;
  std::unique_ptr<CancelContext> ctx_;
  Buffer control_;
  std::unique_ptr<Unread> inbox_;
  std::unique_ptr<Ending> ending_;
  const Ending* foreseen_ = nullptr;  // by `close_after_answer`, while it waits
  SocketRoutine* reader_ = nullptr;
};

struct Access {
  static http::WebSocket make(std::shared_ptr<Link> link) noexcept { return http::WebSocket(std::move(link)); }
  static Link& link(const http::WebSocket& socket) noexcept { return *socket.link_; }
};

}  // namespace dunlin::http::detail::ws

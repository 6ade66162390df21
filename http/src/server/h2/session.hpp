// A server's HTTP/2 connection: its streams, and their handlers.
//
// Each request has a goroutine for its handler, which posts its response itself. But while a batch of handlers is
// starting, the writer gathers their responses into one send.
#pragma once

#include <dunlin/core/wait_group.hpp>

#include "codec/h2/flood_guard.hpp"
#include "codec/h2/head_builder.hpp"
#include "codec/h2/response_fields.hpp"
#include "server/exchange/server.hpp"
#include "server/h2/stream.hpp"
#include "wire/h2_wire.hpp"

namespace dunlin::http::detail::h2 {

class Session final : public Wire {
 public:
  /// What the connection's goroutine decides by.
  struct Status {
    bool over;                  // nothing more can be said
    bool busy;                  // a handler or the writer is at work, and will nudge it when the last has done
    bool has_streams;           // that are open
    bool greeted;               // by the client's first SETTINGS
    std::int32_t partial_head;  // the stream whose header block has begun and not ended, or zero
    std::uint64_t progress;     // grows with each request and with its content, but not with control frames
  };

  Session(Server& server, Context ctx, net::Conn conn);

  // For the connection's goroutine, in this order; but a handler may also `refuse_more`. All but the last take
  // the mutex.

  void open(SocketRoutine& reader);
  Status feed(std::string_view bytes, TimePoint ready_at);
  Status status();
  /// Any input afterwards shows that the client is there.
  void ask_for_sign_of_life();
  /// Tells the client to start no more streams. Those that are on their way are still served, until `refuse_more`.
  void announce_end();
  void refuse_more();
  /// Resets every stream, and returns the last bytes to send, which end with a GOAWAY.
  Buffer stop();
  void await_handlers() { handlers_.wait(); }

  // For streams.

  [[nodiscard]] Server& server() const noexcept { return server_; }
  [[nodiscard]] const http::ServeOptions& options() const noexcept { return server_.options; }
  /// It needs the mutex.
  [[nodiscard]] std::uint64_t content_sent() const noexcept { return content_sent_; }

 private:
  struct Callbacks;

  enum class Farewell : std::uint8_t { none, announced, final };

  static void configure(nghttp2_session_callbacks* callbacks, nghttp2_option* choices) noexcept;
  void start_handlers();
  void retire(Stream& stream);
  void close(Stream& stream);
  void send_last_id();
  void after_writing(const Result<>& outcome) override;
  void nudge_if_settled();
  [[nodiscard]] bool is_over() const noexcept;
  [[nodiscard]] bool wants_nothing() const noexcept;
  [[nodiscard]] Status current_status() const noexcept;

  Server& server_;  // not for the writer, which may outlive it
  WaitGroup handlers_;

  // The mutex guards all that follows.
  FloodGuard guard_;
  HeadBuilder head_;
  TimePoint input_ready_at_;  // of the bytes that are being fed
  List<Stream> queued_;       // for a handler
  List<Stream> others_;
  std::size_t open_streams_ = 0;
  std::size_t running_ = 0;
  std::int32_t partial_head_ = 0;
  std::uint64_t retired_ = 0;
  std::uint64_t content_sent_ = 0;
  Cond writer_done_;
  bool greeted_ = false;
  Farewell farewell_ = Farewell::none;
};

}  // namespace dunlin::http::detail::h2

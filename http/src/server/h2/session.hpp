// One HTTP/2 connection: nghttp2's state, and the streams.
//
// Three kinds of goroutine use it, under one mutex that is never held while the socket is waited for. The connection's
// own reads, and hibernates. Each request has one for its handler, which posts its response itself if nothing is in
// the way. A writer exists only while there is more to send than can be posted, or while a batch of handlers is
// starting, whose responses it gathers into one send. So a client that does not read still has its resets heard.
#pragma once

#include <dunlin/core/mutex.hpp>
#include <dunlin/core/wait_group.hpp>

#include <nghttp2/nghttp2.h>

#include "codec/h2/flood_guard.hpp"
#include "codec/h2/head_builder.hpp"
#include "codec/h2/response_fields.hpp"
#include "core/internal/background_writer.hpp"
#include "core/internal/socket_routine.hpp"
#include "server/exchange/server.hpp"
#include "server/h2/stream.hpp"

namespace dunlin::http::detail::h2 {

class Session final : public BackgroundWriter {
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
  /// Tells the client to start no more streams. Those that are on their way are still served, until `refuse_more`.
  void announce_end();
  void refuse_more();
  /// Resets every stream, and returns the last bytes to send, which end with a GOAWAY.
  Buffer stop();
  void await_handlers() { handlers_.wait(); }

  // For streams.

  [[nodiscard]] Server& server() const noexcept { return server_; }
  [[nodiscard]] const http::ServeOptions& options() const noexcept { return server_.options; }
  [[nodiscard]] const Context& context() const noexcept { return ctx_; }
  [[nodiscard]] net::Conn& conn() noexcept { return conn_; }
  [[nodiscard]] Mutex& mutex() noexcept { return mutex_; }

  // These need the mutex.

  [[nodiscard]] nghttp2_session* engine() const noexcept { return engine_.get(); }
  [[nodiscard]] std::uint64_t content_sent() const noexcept { return content_sent_; }
  /// Starts to send whatever has been submitted. It does not wait.
  void push();

 private:
  struct Callbacks;
  struct EngineDeleter {
    void operator()(nghttp2_session* engine) const noexcept { nghttp2_session_del(engine); }
  };
  using Engine = std::unique_ptr<nghttp2_session, EngineDeleter>;

  enum class Farewell : std::uint8_t { none, announced, final };

  Engine make_engine();
  void start_handlers();
  void retire(Stream& stream);
  void close(Stream& stream);
  void send_last_id();
  bool gather();
  void write_out(bool stalled) override;
  void nudge_if_settled();
  [[nodiscard]] bool is_over() const noexcept;
  [[nodiscard]] Status current_status() const noexcept;

  Server& server_;  // not for the writer, which may outlive it
  const Context ctx_;
  const Duration write_timeout_;
  net::Conn conn_;
  WaitGroup handlers_;
  std::atomic<std::size_t> unstarted_{0};  // handlers whose goroutines have yet to run

  Mutex mutex_;  // for all that follows
  Engine engine_;
  SocketRoutine* reader_ = nullptr;  // null once it has stopped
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
  Buffer output_;
  Cond writer_done_;
  bool writer_owed_ = false;  // it has been started, or is running; so nobody else may send
  bool paused_ = false;       // nghttp2 had more for the output than that should hold
  bool greeted_ = false;
  bool broken_ = false;  // nghttp2 or the socket has failed for good
  Farewell farewell_ = Farewell::none;
};

}  // namespace dunlin::http::detail::h2

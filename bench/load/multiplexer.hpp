// The client's side of one HTTP/2 connection.
//
// A goroutine makes each request, and parks until its stream has closed. Two more belong to the connection: one reads,
// and one writes. So neither a peer that does not read nor a long upload keeps a response waiting.
//
// Only the fields go through nghttp2. With its session too, the tester made three quarters as many requests as h2load
// for its CPU time, and a tester needs little of what that does.
#pragma once

#include <dunlin/core.hpp>
#include <dunlin/net/conn.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include "hpack.hpp"
#include "http2_frames.hpp"
#include "mix.hpp"

namespace load_tester {

/// Any goroutine may use it. The destructor closes the connection.
class Multiplexer {
 public:
  /// Parks until the server's SETTINGS have come. `gathers` says that requests often come together.
  static Result<std::shared_ptr<Multiplexer>> open(const Context& ctx, net::Conn conn, bool gathers);

  Multiplexer(net::Conn conn, bool gathers);
  Multiplexer(const Multiplexer&) = delete;
  Multiplexer& operator=(const Multiplexer&) = delete;
  ~Multiplexer();

  /// Nothing if the server has refused the request without beginning it, so that it may be sent again.
  Result<std::optional<Answer>> exchange(const Context& ctx, const Request& request);

  /// False once it has ended, or the server has said that it is going away.
  [[nodiscard]] bool takes_requests() const noexcept { return takes_requests_.load(std::memory_order_acquire); }

  struct Account {
    std::size_t most_streams = SIZE_MAX;  // that the server allows
    bool has_been_used = false;           // the server has begun a request
    bool stopped_while_idle = false;
    std::optional<Error> unreported;  // what went wrong, if no request has failed of it
  };
  [[nodiscard]] Account account();

  /// Has the destructor close it with a reset.
  void end_with_reset() noexcept { resets_ = true; }

 private:
  /// Ours, for the connection and for each stream. So flow control never holds a response back.
  static constexpr std::uint32_t window = (1U << 30) - 1;
  static constexpr std::int64_t first_window = NGHTTP2_INITIAL_WINDOW_SIZE;

  struct Stream {
    const Request& request;
    std::uint32_t id = 0;
    std::string_view unsent = {};
    std::int64_t send_window = 0;
    std::uint32_t unacknowledged = 0;
    std::optional<std::uint64_t> declared_length = {};
    Answer answer = {.keep_alive = true};
    bool is_whole = false;   // the response
    bool is_closed = false;  // it has left `streams_`
    bool is_refused = false;
    std::optional<Error> failure = {};
    Cond changed = {};
  };

  void read_until_end();
  void write_until_end();

  // The rest need `mutex_`.

  void begin(Stream& stream);
  void gather_uploads();
  void send(const Frame& frame);
  void close(Stream& stream);
  void cancel(Stream& stream, std::uint32_t code);
  void wake_writer() noexcept;
  void wake_next_waiting() noexcept;
  void stop_taking_requests() noexcept;
  void end(const Error& cause);

  // What the server sends: multiplexer_input.cpp. An error ends the connection.
  Result<> take_frames(std::string_view& bytes);
  Result<> take(const Frame& frame);
  Result<> take_data(const Frame& frame);
  Result<> take_fields(const Frame& frame);
  Result<> take_block(std::string_view block, std::uint32_t id, bool ends_stream);
  Result<> take_settings(const Frame& frame);
  void take_reset(Stream& stream, std::uint32_t code);
  void take_goodbye(std::uint32_t last_id, std::uint32_t code);
  void take_credit(std::uint32_t id, std::uint32_t credit);
  void acknowledge(std::uint32_t id, std::uint32_t& count, std::size_t more);
  void finish(Stream& stream);
  void reject(Stream& stream, std::string_view why);
  [[nodiscard]] Stream* find(std::uint32_t id) const noexcept;

  net::Conn conn_;
  const bool gathers_;
  std::atomic<bool> resets_{false};
  std::atomic<bool> takes_requests_{true};

  Mutex mutex_;  // for all that follows
  Account account_;
  std::uint64_t reads_ = 0;
  Hpack hpack_;
  boost::unordered_flat_map<std::uint32_t, Stream*> streams_;
  std::vector<Stream*> uploads_;  // those that have some of a body to send
  std::vector<Stream*> waiting_;  // for the server to allow another stream
  std::uint32_t next_id_ = 1;
  std::int64_t window_of_new_streams_ = first_window;
  std::int64_t send_window_ = first_window;
  std::uint32_t unacknowledged_ = 0;
  std::optional<Frame> unfinished_;  // the HEADERS whose block goes on
  std::string block_;
  std::string output_;
  Cond has_output_;
  Cond has_settings_;
  bool writer_waits_ = false;
  bool got_settings_ = false;
  const char* complaint_ = nullptr;  // of its GOAWAY
  std::optional<Error> ending_;

  WaitGroup goroutines_;
};

}  // namespace load_tester

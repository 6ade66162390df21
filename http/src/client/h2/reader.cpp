// A session's own goroutine: it reads, keeps the time, and ends the connection.
#include <dunlin/core/after_func.hpp>

#include "client/h2/session.hpp"
#include "core/internal/inspect.hpp"
#include "net/internal/conn_access.hpp"

namespace dunlin::http::detail::h2 {
namespace {

/// It is given back as content arrives, so only the streams' windows bound memory, and no stream starves another.
constexpr std::int32_t clients_connection_window = 1 << 30;

/// gRPC servers allow so many pings in quick succession while they have nothing to send.
constexpr int most_quick_pings = 2;

constexpr std::size_t bulk_input = std::size_t{60} << 10;

}  // namespace

class ClientSession::Reader final : public SocketRoutine {
 public:
  explicit Reader(std::shared_ptr<ClientSession> session) noexcept : session_(std::move(session)) {}

 private:
  [[nodiscard]] bool is_library_code() const noexcept override { return true; }
  Socket& socket() noexcept override { return ConnAccess::socket(session_->conn()); }
  IdleQueue* idle_queue() noexcept override { return nullptr; }

  bool resume(Event event) override {
    if (event == Event::start) {
      session_->greet(*this);
      // A client may outlive its runtime, which must not wait for this goroutine.
      at_runtimes_end_.emplace(runtime_ending(), [session = session_] { session->retire(); });
    }
    const Result<> read = event == Event::nudge ? Result<>() : read_input();
    const Result<TimePoint> next = read ? session_->tend() : fail(read.error());
    if (next) {
      set_deadline(*next);
      return true;
    }
    session_->end(next.error());
    at_runtimes_end_.reset();
    return false;
  }

  Result<> read_input() {
    do {
      Buffer input;
      if (is_in_bulk_) input.reserve(bulk_input);
      const Result<std::size_t> count = ConnAccess::try_read(session_->conn(), input);
      if (!count && count.error() == Errc::eof)
        return fail(std::errc::connection_reset, "the server closed the connection");
      if (!count) return fail(count.error());
      is_in_bulk_ = *count >= bulk_input / 4;
      if (*count != 0) DUNLIN_TRY(session_->feed(input.view()));
    } while (ConnAccess::holds_end_of_input(session_->conn()));
    return {};
  }

  const std::shared_ptr<ClientSession> session_;
  std::optional<AfterFunc> at_runtimes_end_;
  bool is_in_bulk_ = false;
};

Result<Seat> ClientSession::open(const Context& ctx, net::Conn conn, const http::ClientOptions& options) {
  Seat seat(std::make_shared<ClientSession>(std::move(conn), options));
  seat->attach(ConnAccess::socket(seat->conn_));
  go_hibernating<Reader>(std::source_location::current(), seat.session());

  std::unique_lock lock(seat->mutex_);
  const Result<> answered = seat->changed_.wait(ctx.with_timeout(options.dial_timeout), lock,
                                                [&] { return seat->is_greeted_ || seat->fault_; });
  if (seat->is_greeted_) return seat;
  seat->is_retired_ = true;
  return fail(
      seat->fault_.value_or(answered ? Errc::closed : answered.error()).wrap("the server did not begin HTTP/2"));
}

void ClientSession::greet(SocketRoutine& reader) {
  const std::scoped_lock lock(mutex_);
  reader_ = &reader;
  const std::array<nghttp2_settings_entry, 3> settings = {{
      {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, ClientStream::first_window},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, as_setting(max_header_)},
  }};
  broken_ = nghttp2_submit_settings(engine(), NGHTTP2_FLAG_NONE, settings.data(), settings.size()) != 0;
  nghttp2_session_set_local_window_size(engine(), NGHTTP2_FLAG_NONE, 0, clients_connection_window);
  push();
}

Result<> ClientSession::feed(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (!is_greeted_ && bytes.starts_with("HTTP/1")) return fail(std::errc::protocol_error, "it answered in HTTP/1");
  const ssize_t outcome =
      nghttp2_session_mem_recv(engine(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (outcome < 0)
    return fail(std::errc::protocol_error, fmt::format("HTTP/2: {}", nghttp2_strerror(static_cast<int>(outcome))));
  pinged_at_ = never;
  last_heard_.store(now(), std::memory_order_relaxed);
  silent_since_ = streams_.empty() && stream_limit_ != 0 ? never : last_heard();
  if (nghttp2_session_want_write(engine()) != 0) push();
  return {};
}

/// Returns when to call again, or why the connection is to end.
Result<TimePoint> ClientSession::tend() {
  const std::scoped_lock lock(mutex_);
  const TimePoint moment = now();
  if (broken_ || nghttp2_session_want_read(engine()) == 0)
    return fail(std::errc::connection_reset, "the connection has ended");
  if (moment >= closes_at()) {
    is_retired_ = true;  // now, or a call could be sent before `end` has the mutex
    return fail(fault_.emplace(Errc::closed));
  }
  const TimePoint next_ping = DUNLIN_TRY(keep_alive(moment));
  // It looks at least this often, so that a new call need not wake it.
  return wakes_at_ = std::min({closes_at(), next_ping, later(moment, ping_interval_)});
}

/// A server that owes a reply is pinged even after the call has given up. Otherwise calls with short deadlines would go
/// on being sent down a dead connection.
Result<TimePoint> ClientSession::keep_alive(TimePoint moment) {
  if (pinged_at_ == never) {
    const TimePoint due =
        later(silent_since_, barren_pings_ < most_quick_pings ? ping_interval_ : later_ping_interval_);
    if (moment < due) return due;
    pinged_at_ = moment;
    barren_pings_ = std::min(barren_pings_ + 1, most_quick_pings);
    nghttp2_submit_ping(engine(), NGHTTP2_FLAG_NONE, nullptr);
    push();
  }
  const TimePoint limit = later(pinged_at_, ping_timeout_);
  if (moment >= limit) return fail(std::errc::timed_out, "the server did not answer a ping within ping_timeout");
  return limit;
}

TimePoint ClientSession::closes_at() const noexcept {
  if (calls_ != 0) return never;
  return is_retired_ ? TimePoint() : std::min(later(last_used_, idle_timeout_), too_old_at_);
}

void ClientSession::wake_by(TimePoint moment) noexcept {
  if (reader_ == nullptr || moment >= wakes_at_) return;
  wakes_at_ = moment;
  reader_->nudge();
}

void ClientSession::after_writing(const Result<>& outcome) {
  if (outcome) return;
  is_retired_ = true;
  if (!fault_)
    fault_ = outcome.error() == Errc::deadline_exceeded ? Error(std::errc::timed_out, "the server has stopped reading")
                                                        : outcome.error();
}

void ClientSession::end(const Error& why) {
  const std::scoped_lock lock(mutex_);
  is_retired_ = true;
  if (!fault_) fault_ = why;
  while (!streams_.empty()) {
    ClientStream& stream = *streams_.begin()->second;
    if (!stream.is_over()) stream.failure = fault_;
    stream.was_lost = true;
    forget(stream);
  }
  changed_.notify_all();
  nghttp2_session_terminate_session(engine(), NGHTTP2_NO_ERROR);
  if (!broken_) push();
  reader_ = nullptr;
  why == std::errc::timed_out ? conn_.abort() : conn_.close();
}

}  // namespace dunlin::http::detail::h2

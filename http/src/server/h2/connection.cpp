// An HTTP/2 connection's own goroutine: it reads, keeps the time, and ends the connection. It hibernates whenever
// there is nothing to read, also while handlers are running.
#include "server/h2/connection.hpp"

#include <dunlin/detail/recover.hpp>

#include "net/internal/time_waited.hpp"
#include "server/h2/session.hpp"

namespace dunlin::http::detail::h2 {
namespace {

/// For the client to show that it has seen the first GOAWAY. What it sends later is refused, and safe to retry.
constexpr Duration longest_round_trip = 1s;

/// A read of this size may have left more in the kernel.
constexpr std::size_t large_input = 2048;

class Reader final : public SocketRoutine {
 public:
  Reader(Tenancy tenancy, net::Conn conn, Buffer input)
      : tenancy_(std::move(tenancy)),
        session_(std::make_shared<Session>(tenancy_.server(), tenancy_.context(), std::move(conn))),
        first_input_(std::move(input)) {}

 private:
  [[nodiscard]] bool is_library_code() const noexcept override { return true; }

  enum class Ending : std::uint8_t { lost, idle, said };

  bool resume(Event event) override {
    Result<Session::Status> status = learn(event);
    if (!status) {
      if (status.error() != Errc::eof && status.error() != Errc::closed) count_connection_error();
      return end(Ending::lost);
    }
    if (status->over) return end(Ending::said);
    const bool was_chosen_to_make_room = event == Event::interrupt && is_idle_ && !tenancy_.drain().done();
    if (!keep_time(*status, event == Event::timeout)) {
      if (status->has_streams) count_connection_error();
      if (status->has_streams && cut_off_at_ <= now()) tenancy_.server().cut_off = true;
      return end(Ending::idle);
    }
    if (was_chosen_to_make_room && is_idle_ && now() - idle_since() >= idle_grace && !has_waiting_input()) {
      return end(Ending::idle);
    }
    return true;
  }

  Result<Session::Status> learn(Event event) {
    if (event == Event::start) {
      session_->open(*this);
      begin_wait(0s, newcomer_grace);
      const Session::Status status = feed(std::exchange(first_input_, {}), true);
      if (status.over) return status;
    }
    if (event == Event::interrupt && tenancy_.drain().done()) {
      session_->announce_end();
      cut_off_at_ = after(options().drain_timeout);
      refuse_at_ = after(std::min(longest_round_trip, options().drain_timeout / 2));
    }
    if (refuse_at_ != never && now() >= refuse_at_) {
      refuse_at_ = never;
      session_->refuse_more();
    }
    if (event == Event::nudge) return session_->status();
    for (;;) {
      Buffer input;
      DUNLIN_TRY(ConnAccess::try_read(session_->conn(), input));
      const Session::Status status = input.empty() ? session_->status() : feed(input, false);
      if (status.over || !ConnAccess::holds_end_of_input(session_->conn())) return status;
    }
  }

  Session::Status feed(const Buffer& input, bool is_first) {
    const TimePoint moment = now();
    // More of the same input may follow without a wake-up.
    const Duration waited = time_waited(socket(), moment, is_first || std::exchange(is_behind_, false));
    heard_at_ = moment;
    pinged_at_ = never;
    is_behind_ = waited > 0s && input.size() >= large_input;
    return session_->feed(input.view(), moment - waited);
  }

  /// Sets the deadline. Returns false if it has passed, which a flood of input must not hide.
  bool keep_time(const Session::Status& status, bool is_timeout) {
    is_idle_ = !status.busy && !status.has_streams;
    if (std::exchange(partial_head_, status.partial_head) != status.partial_head) {
      head_due_at_ = status.partial_head != 0 ? after(options().header_timeout) : never;
    }
    TimePoint limit = head_due_at_;
    if (!status.busy) {
      if (std::exchange(progress_, status.progress) != status.progress) begin_wait(0s, 0s);
      const TimePoint since = progress_ == 0 ? idle_since() - newcomer_grace : idle_since();
      const Duration patience = !status.greeted      ? options().header_timeout
                                : status.has_streams ? options().write_timeout
                                                     : options().idle_timeout;
      limit = std::min(partial_head_ != 0 ? limit : later(since, patience), cut_off_at_);
    }
    if (is_timeout && std::exchange(progress_at_timeout_, status.progress) != status.progress && pinged_at_ != never) {
      pinged_at_ = now();  // the ping may be queued behind content that a slow client is still taking
    }
    const TimePoint ping_due = status.has_streams ? ping_if_due(is_timeout) : never;
    limit = std::min(limit, later(pinged_at_, options().write_timeout));
    set_deadline(std::min({limit, refuse_at_, ping_due}));
    return limit == never || now() < limit;
  }

  /// A stream may be silent for hours, so only a ping finds a client that has frozen. Returns when to call again.
  TimePoint ping_if_due(bool is_timeout) {
    if (pinged_at_ != never) return never;
    const TimePoint due = later(heard_at_, options().ping_interval);
    if (!is_timeout || now() < due) return due;
    session_->ask_for_sign_of_life();
    pinged_at_ = now();
    return never;
  }

  bool end(Ending ending) {
    net::Conn& conn = session_->conn();
    if (ending == Ending::lost) conn.close();
    Transport transport(conn, options(), tenancy_.context());
    const bool may_be_sending = ending == Ending::said || transport.has_unsent();
    transport.output = session_->stop();
    if (tenancy_.context().done()) {
      transport.post();
    } else if (may_be_sending) {
      // A client sends WINDOW_UPDATEs as it reads, and one that came after the close would reset the rest away.
      transport.linger();
    } else {
      std::ignore = transport.flush(tenancy_.context().with_timeout(longest_round_trip), {});
    }
    conn.close();
    session_->await_handlers();
    return false;
  }

  Socket& socket() noexcept override { return ConnAccess::socket(session_->conn()); }

  IdleQueue* idle_queue() noexcept override {
    Acceptor& acceptor = tenancy_.server();
    return is_idle_ ? &acceptor.idle_queue() : &acceptor.busy_queue();
  }

  [[nodiscard]] const http::ServeOptions& options() const noexcept { return tenancy_.server().options; }

  Tenancy tenancy_;  // first, so that it is given up last
  const std::shared_ptr<Session> session_;
  Buffer first_input_;
  std::uint64_t progress_ = 0;
  std::uint64_t progress_at_timeout_ = 0;
  TimePoint heard_at_;
  TimePoint pinged_at_ = never;
  TimePoint head_due_at_ = never;
  TimePoint refuse_at_ = never;
  TimePoint cut_off_at_ = never;
  std::int32_t partial_head_ = 0;
  bool is_idle_ = false;
  bool is_behind_ = false;
};

}  // namespace

void start(Tenancy tenancy, net::Conn conn, Buffer input) {
  const std::source_location site = tenancy.server().site();
  go_hibernating<Reader>(site, std::move(tenancy), std::move(conn), std::move(input));
}

}  // namespace dunlin::http::detail::h2

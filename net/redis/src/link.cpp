#include "link.hpp"

#include <dunlin/core/go.hpp>

#include "error.hpp"

namespace dunlin::redis::detail {
namespace {

constexpr std::size_t write_piece_size = std::size_t{256} << 10;
/// A program that keeps writing to a replica must not reconnect for every command.
constexpr Duration youngest_to_retire = 1s;

}  // namespace

class Line : public std::enable_shared_from_this<Line> {
 public:
  Line(Wire opened, Duration reply_timeout) : wire(std::move(opened)), reply_timeout_(reply_timeout) {}

  void read_until_failure() {
    const ReplyReader::More more = [this](std::span<char> room) { return receive(room); };
    for (;;) {
      Result<Value> reply = wire.replies.read(more);
      if (const Result<> given = reply ? give(*std::move(reply)) : fail(reply.error()); !given)
        return end(given.error());
    }
  }

  void add(Call& call) {
    const std::scoped_lock lock(mutex);
    if (failure) return;
    if (!is_writing_) go([self = shared_from_this()] { self->write_until_idle(); });
    is_writing_ = true;
    call.place_ = &unsent_.emplace_back(&call);
  }

  void end(const Error& why) {
    const std::scoped_lock lock(mutex);
    if (!failure) failure = why;
    is_usable = false;
    wire.conn.abort();  // so that the kernel does not go on trying to deliver commands whose callers have been told
    for (Call* call : std::exchange(unsent_, {})) release(call);
    for (const Awaited& each : std::exchange(awaited_, {})) release(each.call);
  }

  Wire wire;
  std::atomic<bool> is_usable = true;
  Mutex mutex;
  std::optional<Error> failure;  // mutex

 private:
  struct Awaited {
    Call* call;  // null if it has been abandoned
    std::size_t replies;
  };

  static void release(Call* call) noexcept {
    if (call == nullptr) return;
    call->place_ = nullptr;
    call->ended_.notify_one();
  }

  Result<std::size_t> receive(std::span<char> room) {
    for (;;) {
      Result<std::size_t> count = wire.conn.read(Context().with_timeout(reply_timeout_ / 4), room);
      const std::scoped_lock lock(mutex);
      if (count) last_progress_ = now();
      if (count || count.error() != Errc::deadline_exceeded) return count;
      if (!awaited_.empty() && now() - last_progress_ >= reply_timeout_) {
        return fail(std::errc::timed_out, "it sent nothing for reply_timeout");
      }
    }
  }

  Result<> give(Value reply) {
    if (reply.kind == Value::Kind::error && reply.text.starts_with("READONLY") && now() - born_ > youngest_to_retire) {
      is_usable = false;  // after a failover, the address may lead to another server
    }
    const std::scoped_lock lock(mutex);
    if (awaited_.empty()) return fail(std::errc::protocol_error, "it sent a reply to no command");
    Awaited& oldest = awaited_.front();
    if (Call* call = oldest.call) {
      call->unfilled_.front() = std::move(reply);
      call->unfilled_ = call->unfilled_.subspan(1);
    }
    if (--oldest.replies != 0) return {};
    release(oldest.call);
    awaited_.pop_front();
    return {};
  }

  void write_until_idle() {
    for (std::string output;; output.clear()) {
      yield();  // the goroutines that are ready add their commands first
      if (!gather(output)) return;
      for (std::size_t done = 0; done < output.size(); done += write_piece_size) {
        const Result<> written = wire.conn.write(Context(), std::string_view(output).substr(done, write_piece_size));
        if (!written) return end(written.error());
        if (output.size() - done < write_piece_size) break;
        const std::scoped_lock lock(mutex);
        last_progress_ = now();  // no reply is due until a long command has been sent
      }
    }
  }

  /// False if there is nothing, and the writer is then to end.
  bool gather(std::string& output) {
    const std::scoped_lock lock(mutex);
    if (awaited_.empty()) last_progress_ = now();
    for (; !unsent_.empty() && output.size() < write_piece_size; unsent_.pop_front()) {
      Call* call = unsent_.front();
      if (call == nullptr) continue;
      output += call->request_;
      call->is_sent_ = true;
      call->place_ = &awaited_.emplace_back(Awaited{call, call->unfilled_.size()}).call;
    }
    return is_writing_ = !output.empty();
  }

  const Duration reply_timeout_;
  const TimePoint born_ = now();
  // `mutex` guards these. A deque does not move its elements.
  std::deque<Call*> unsent_;  // null for one that has been withdrawn
  std::deque<Awaited> awaited_;
  TimePoint last_progress_;
  bool is_writing_ = false;
};

Link::Link(Wire wire, Duration reply_timeout) : line_(std::make_shared<Line>(std::move(wire), reply_timeout)) {
  go([line = line_] { line->read_until_failure(); });
}

Link::~Link() {
  if (line_) line_->wire.conn.close();
}

bool Link::is_usable() const noexcept {
  return line_->is_usable;
}

const std::string& Link::client_id() const noexcept {
  return line_->wire.client_id;
}

Call::Call(const Link& link, std::string_view request, std::span<Value> replies)
    : line_(*link.line_), request_(request), unfilled_(replies) {
  line_.add(*this);
}

Call::~Call() {
  if (is_seen_to_end_) return;
  const std::scoped_lock lock(line_.mutex);
  if (place_ != nullptr) *place_ = nullptr;
}

Result<> Call::wait(const Context& ctx) {
  std::unique_lock lock(line_.mutex);
  const Result<> waited = ended_.wait(ctx, lock, [this] { return place_ == nullptr; });
  if (place_ != nullptr) return waited;
  is_seen_to_end_ = true;
  if (unfilled_.empty()) return {};
  if (!is_sent_) return failure(Code::unavailable, fmt::format("the connection to Redis was lost: {}", *line_.failure));
  return failure(
      Code::outcome_unknown,
      fmt::format("the connection to Redis was lost, and the command may or may not have run: {}", *line_.failure));
}

bool Call::withdraw() {
  const std::scoped_lock lock(line_.mutex);
  if (is_sent_) return false;
  if (place_ != nullptr) *std::exchange(place_, nullptr) = nullptr;
  return true;
}

}  // namespace dunlin::redis::detail

#include "websocket/reader.hpp"

#include <dunlin/detail/recover.hpp>

#include "core/internal/utf8.hpp"
#include "net/internal/send_queue.hpp"

namespace dunlin::http::detail::ws {
namespace {

using http::CloseStatus;

/// A client that sends a message and then a Close would like its answer first.
constexpr Duration longest_wait_for_answer = 1s;

/// Once both sides have said all, for the peer to close its end. A close with input unread would send a reset, which
/// can destroy the Close frame on its way.
constexpr Duration longest_quiet_linger = 1s;

Error cause_of(const Violation& violation) {
  return {violation.code == CloseStatus::too_large ? Error(Errc::too_large) : Error(std::errc::protocol_error),
          fmt::format("WebSocket: {}", violation.reason)};
}

}  // namespace

Reader::Reader(std::shared_ptr<Link> shared, std::string_view input) : handle_(Access::make(std::move(shared))) {
  if (input.empty()) return;
  kept_ = std::make_unique<Intake>(new_intake());
  kept_->bytes.append(input);
}

bool Reader::resume(Event event) {
  Intake fresh = new_intake();
  Intake& intake = kept_ ? *kept_ : fresh;
  if (event == Event::start) {
    link().set_reader(*this);
    parse(intake);
  }
  if (event == Event::interrupt) go_away();
  Result<> alive = read(intake);
  if (intake.bytes.empty()) intake.bytes.reset();
  if (intake.bytes.empty() && intake.parser.is_between_messages()) {
    kept_.reset();
  } else if (!kept_) {
    kept_ = std::make_unique<Intake>(std::move(fresh));
  }
  if (alive) alive = keep_time();
  if (alive) return true;

  const bool is_abrupt = !link().is_closing();
  if (is_abrupt) count_connection_error();
  const bool lacks_close_frame = is_abrupt && alive.error() == Errc::eof;
  link().end(lacks_close_frame ? Error(std::errc::connection_reset) : alive.error());
  on_end();
  return false;
}

Result<> Reader::read(Intake& intake) {
  do {
    if (DUNLIN_TRY(ConnAccess::try_read(link().conn(), intake.bytes)) == 0) break;
    parse(intake);
  } while (ConnAccess::holds_end_of_input(link().conn()));
  return {};
}

void Reader::parse(Intake& intake) {
  while (phase_ != Phase::lingering && !intake.bytes.empty()) {
    auto parsed = intake.parser.next(intake.bytes);
    if (parsed && *parsed && (*parsed)->is_deflated) {
      if (const auto inflated = inflate(intake, **parsed); !inflated) parsed = std::unexpected(inflated.error());
    }
    if (!parsed) {
      count_connection_error();
      finish_closing({parsed.error().code, std::string(parsed.error().reason)}, cause_of(parsed.error()));
    } else if (!*parsed) {
      break;
    } else if (auto& [opcode, payload, was_deflated] = **parsed; opcode == Opcode::close) {
      finish_closing(read_close_payload(payload), Errc::eof);
    } else if (opcode == Opcode::ping) {
      link().queue_control(Opcode::pong, payload);
    } else if (opcode != Opcode::pong && !link().drops_messages()) {
      deliver({std::move(payload), opcode == Opcode::binary});
    }
    if (intake.parser.is_between_messages()) intake.allowance.trim_to(0);
  }
  if (phase_ != Phase::lingering && intake.parser.size() > Allowance::uncounted) await_room(intake);
  if (phase_ == Phase::lingering) {
    intake.bytes.reset();
    set_deadline(after(longest_quiet_linger));
  } else {
    phase_ = Phase::open;  // any byte is a sign of life
    set_deadline(after(link().limits().ping_interval));
  }
}

// A long message is inflated twice, so that it has no memory until the budget has granted that.
std::expected<void, Violation> Reader::inflate(Intake& intake, Incoming& message) {
  const auto refuse = [](int code, std::string_view reason) { return std::unexpected(Violation{code, reason}); };
  const std::size_t limit = link().limits().max_message;
  std::string inflated(std::min(16 * message.payload.size() + 1, Allowance::uncounted), '\0');
  const std::optional<std::size_t> size = inflate_message(message.payload, inflated, limit);
  if (!size) return refuse(CloseStatus::invalid_text, "the message cannot be inflated");
  if (*size > limit) return refuse(CloseStatus::too_large, "the message is too large");
  if (*size > inflated.size()) {
    if (*size > Allowance::uncounted && !intake.allowance.reserve(link().parent(), *size))
      return refuse(CloseStatus::try_again_later, "there is no memory for the message");
    inflated.resize(*size);
    std::ignore = inflate_message(message.payload, inflated, limit);
  }
  inflated.resize(*size);
  if (message.opcode == Opcode::text && !is_utf8(inflated))
    return refuse(CloseStatus::invalid_text, "the text is not UTF-8");
  message.payload = std::move(inflated);
  return {};
}

void Reader::await_room(Intake& intake) {
  const FrameParser& parser = intake.parser;
  const Result<> room =
      intake.allowance.gather(link().parent(), parser.size(), {parser.least_size(), parser.most_size()});
  if (!room) finish_closing({CloseStatus::try_again_later, "there is no memory for the message"}, room.error());
}

/// Nothing is read while the receiver is behind. Pings then find out a peer that has gone, by failing.
void Reader::deliver(http::Message message) {
  const Context draining = drain();
  while (!link().is_closing()) {
    if (link().hand_in(draining.with_timeout(link().limits().ping_interval), message)) return;
    draining.done() ? go_away() : link().queue_control(Opcode::ping, {});
  }
  std::ignore = link().hand_in(Context().with_deadline(link().ending().deadline), message);
}

void Reader::go_away() {
  link().close({CloseStatus::going_away, "the server is shutting down"}, Errc::closed, Link::Late::delivered);
  link().hasten_close(after(drain_timeout()));
}

/// Nothing more will be read. It is the server that closes TCP first, so that TIME_WAIT is not the client's.
void Reader::finish_closing(CloseStatus status, Error cause) {
  phase_ = Phase::lingering;
  const bool is_server = link().role() == Role::server;
  link().close_after_answer(link().parent().with_timeout(is_server ? longest_wait_for_answer : 0s), std::move(status),
                            std::move(cause));
  const Context limit = link().parent().with_deadline(link().ending().deadline);
  if (!link().flush(limit, true) || (is_server && !ConnAccess::close_write(link().conn(), limit))) {
    link().abort(Errc::closed);
  }
}

/// Whether the peer is still reading its way to the ping.
bool Reader::is_catching_up() {
  return link().has_queued_control() || (bytes_unacknowledged(socket()) != 0 &&
                                         static_cast<std::uint32_t>(bytes_acknowledged(socket())) != acknowledged_);
}

Result<> Reader::keep_time() {
  if (link().is_closing()) {
    if (link().parent().done()) return fail(Errc::closed);  // so nothing can be sent, and no answer is owed
    if (phase_ != Phase::lingering) set_deadline(never);
    shorten_wait(link().ending().deadline);
  }
  if (deadline() == never || now() < deadline()) return {};
  if (!link().is_closing() && (phase_ == Phase::open || is_catching_up())) {
    acknowledged_ = static_cast<std::uint32_t>(bytes_acknowledged(socket()));
    if (std::exchange(phase_, Phase::pinged) == Phase::open) link().queue_control(Opcode::ping, {});
    set_deadline(after(link().limits().pong_timeout));
    return {};
  }
  // One that is only late for a close may be slow, and the kernel goes on sending it what it has not yet read.
  if (!link().is_closing()) link().conn().abort();
  return fail(std::errc::timed_out, "the WebSocket's peer has stopped answering");
}

}  // namespace dunlin::http::detail::ws

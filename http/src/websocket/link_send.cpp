#include <dunlin/detail/recover.hpp>

#include "codec/ws/frame_parser.hpp"
#include "codec/ws/keys.hpp"
#include "net/internal/paced_write.hpp"
#include "websocket/link.hpp"

namespace dunlin::http::detail::ws {
namespace {

/// A longer payload is written from where it is; or, if it must be masked, in slices of this size.
constexpr std::size_t most_copied_payload = std::size_t{28} << 10;

constexpr std::size_t most_queued_control = std::size_t{64} << 10;

void append_masked(Buffer& output, std::string_view bytes, const std::optional<MaskKey>& key) {
  output.append(bytes);
  if (key) apply_mask(output.span().last(bytes.size()), *key);
}

std::optional<MaskKey> key_for(Role role) {
  return role == Role::client ? std::optional(make_mask_key()) : std::nullopt;
}

std::string deflate_event(const http::Event& event) {
  return deflate_message(event.data, widest_window);
}

}  // namespace

Result<> Link::send(const Context& ctx, Opcode opcode, std::string_view payload) {
  if (const Result<> taken = write_turn_.lock(ctx); !taken) return is_closing() ? fail(Errc::closed) : taken;
  const std::scoped_lock turn(std::adopt_lock, write_turn_);
  std::unique_lock lock(mutex_);
  if (ending_) return fail(Errc::closed);
  // An answer to a message counts as a reply. Anything else may be one buffer that many sockets share.
  Allowance reply;
  if (receiver_is_busy_) reply.hold(payload.size());
  Buffer output;
  DUNLIN_TRY(write_queued(ctx, lock, output));
  const std::string deflated = window() != 0 ? deflate_message(payload, window()) : "";
  if (!deflated.empty()) reply.hold(reply.size() + deflated.capacity());
  DUNLIN_TRY(put(ctx, output, opcode, payload, deflated));
  return output.empty() || ConnAccess::post(conn_, output) ? Result<>() : write(ctx, output);
}

void Link::queue_control(Opcode opcode, std::string_view payload) {
  const std::optional<MaskKey> key = key_for(role_);
  const std::scoped_lock lock(mutex_);
  if (control_.size() > most_queued_control) control_.reset();
  control_.append(FrameHeader(opcode, payload.size(), key).view());
  append_masked(control_, payload, key);
  start_writer();
}

bool Link::has_queued_control() const {
  const std::scoped_lock lock(mutex_);
  return !control_.empty();
}

void Link::write_out(bool stalled) {
  std::ignore = flush(parent_, stalled);  // a failure has ended the connection
}

Result<> Link::flush(const Context& ctx, bool to_the_kernel) {
  DUNLIN_TRY(write_turn_.lock(ctx));
  const std::scoped_lock turn(std::adopt_lock, write_turn_);
  std::unique_lock lock(mutex_);
  const bool says_goodbye = ending_ && !std::exchange(ending_->frame_sent, true);
  Buffer output;
  DUNLIN_TRY(write_queued(ctx, lock, output));
  if (says_goodbye) DUNLIN_TRY(put(ctx, output, Opcode::close, write_close_payload(ending_->status)));
  if (!to_the_kernel && (output.empty() || ConnAccess::post(conn_, output))) return {};
  return write(ctx, output);
}

/// Empties the queues, and unlocks. What it has not written is in `output`.
Result<> Link::write_queued(const Context& ctx, std::unique_lock<Mutex>& lock, Buffer& output) {
  output = std::move(control_);
  if (!has_mail()) {
    lock.unlock();
    return {};
  }
  Mail mail = take_mail();
  lock.unlock();
  for (; !mail.empty(); mail.pop_front()) {
    const Posting& posting = *mail.front();
    // A peer that wants a narrower window gets the message as it is, and so cannot make a broadcast cost more.
    const std::string_view deflated =
        window() == widest_window ? posting.deflated.of(posting.event, deflate_event) : std::string_view();
    DUNLIN_TRY(put(ctx, output, posting.is_binary ? Opcode::binary : Opcode::text, posting.event.data, deflated));
  }
  return {};
}

/// Adds a frame to `output`, which it writes whenever that has grown long. It sends `deflated` if that is not empty.
Result<> Link::put(const Context& ctx, Buffer& output, Opcode opcode, std::string_view payload,
                   std::string_view deflated) {
  if (!deflated.empty()) payload = deflated;
  const std::optional<MaskKey> key = key_for(role_);
  output.reserve(sizeof(FrameHeader) + std::min(payload.size(), most_copied_payload));
  output.append(FrameHeader(opcode, payload.size(), key, !deflated.empty()).view());
  if (!key && payload.size() > most_copied_payload) return write(ctx, output, payload);
  static_assert(most_copied_payload % sizeof(MaskKey) == 0, "each slice is masked from the key's first byte");
  do {
    const std::string_view slice = payload.substr(0, most_copied_payload);
    payload.remove_prefix(slice.size());
    append_masked(output, slice, key);
    if (output.size() >= most_copied_payload) DUNLIN_TRY(write(ctx, output));
  } while (!payload.empty());
  return {};
}

Result<> Link::write(const Context& ctx, Buffer& output, std::string_view tail) {
  const Result<> written = paced_write(ctx, conn_, output, tail, limits().write_timeout);
  if (written) return {};
  const bool was_closing = is_closing();
  const Error& error = written.error();
  // The reader has finished sending, while a writer was still owed. A reset would discard what the kernel holds.
  if (was_closing && error == Errc::closed) return fail(Errc::closed);
  if (!was_closing) count_connection_error();
  // A receiver would take a context's error for its own, and try again.
  abort(error == Errc::deadline_exceeded ? Error(std::errc::timed_out, "the WebSocket's peer did not read in time")
        : error == Errc::canceled        ? Error(std::errc::connection_aborted, "a send was cut short")
                                         : error);
  return was_closing ? fail(Errc::closed) : written;
}

}  // namespace dunlin::http::detail::ws

// Writing. A small write is copied to the outbox and joins the ring's next batch; a large one, and whatever did not
// fit the socket, goes by system call from where it is.
#include <dunlin/detail/socket.hpp>

#include <sys/socket.h>

#include <array>

#include "core/internal/kernel.hpp"
#include "io/turn.hpp"

namespace dunlin::detail {
namespace {

/// Beyond this, the copy costs more than the system call that it saves.
constexpr std::size_t largest_batched_write = std::size_t{16} << 10;

/// What is left to write.
struct Pieces {
  [[nodiscard]] std::size_t size() const noexcept { return head.size() + tail.size(); }

  void consume(std::size_t count) noexcept {
    const std::size_t of_head = std::min(count, head.size());
    head.remove_prefix(of_head);
    tail.remove_prefix(count - of_head);
  }

  std::string_view head;
  std::string_view tail;
};

ssize_t send_pieces(int fd, const Pieces& pieces, int more_flags = 0) noexcept {
  const int flags = MSG_DONTWAIT | MSG_NOSIGNAL | more_flags;
  if (pieces.tail.empty()) return kernel.send(fd, pieces.head.data(), pieces.head.size(), flags);
  std::array vectors = {iovec{const_cast<char*>(pieces.head.data()), pieces.head.size()},
                        iovec{const_cast<char*>(pieces.tail.data()), pieces.tail.size()}};
  msghdr message{};
  message.msg_iov = vectors.data();
  message.msg_iovlen = vectors.size();
  return kernel.sendmsg(fd, &message, flags);
}

Result<> side_error(const Descriptor::Side& out) noexcept {
  if (out.error == 0) return {};
  return fail(out.error == Descriptor::ended ? Error(Errc::closed) : system_error(out.error));
}

/// Makes one system call, and leaves any error in the Descriptor.
void send_directly(Turn& turn, Pieces& pieces, int flags = 0) {
  Descriptor::Side& out = turn.side();
  const ssize_t result = turn.attempt([&](int fd) { return send_pieces(fd, pieces, flags); });
  if (result >= 0) {
    pieces.consume(static_cast<std::size_t>(result));
    out.ready = true;
  } else if (result != -EAGAIN) {
    out.fail(-result);
  }
}

/// The kernel reports room only when a third of its buffer is free, so a wait that times out is followed by a last try.
/// The first wait is short: room that was there all along must not pass for progress when the time is up.
Result<> send_all(Turn& turn, const Context& ctx, Pieces& pieces) {
  DUNLIN_TRY(side_error(turn.side()));
  const TimePoint deadline = ctx.deadline().value_or(never);
  bool is_early = deadline != never;
  for (bool first = true; pieces.size() != 0; first = false) {
    Result<> waited;
    if (!first) waited = turn.wait_until_ready(is_early ? ctx.with_timeout((deadline - now()) / 16) : ctx);
    if (!waited && waited.error() != Errc::deadline_exceeded) return waited;
    send_directly(turn, pieces);
    DUNLIN_TRY(side_error(turn.side()));
    if (!waited && pieces.size() != 0 && !std::exchange(is_early, false)) return waited;
  }
  return {};
}

/// Waits for the ring to be done with the outbox. That takes one pass of the scheduler, so no context cuts it short.
Result<> settle(Turn& turn) {
  while (turn.descriptor().is_sending) {
    // A close that comes after the send was batched does not undo it.
    if (Result<> woken = turn.wait(Context()); !woken && turn.descriptor().is_sending) return woken;
  }
  return {};
}

Result<> finish_posted(Turn& turn, const Context& ctx) {
  DUNLIN_TRY(settle(turn));
  Buffer& outbox = turn.descriptor().outbox;
  Pieces rest{outbox.view(), {}};
  const Result<> sent = send_all(turn, ctx, rest);
  outbox.consume(outbox.size() - rest.size());
  if (outbox.empty()) outbox.reset();
  return sent;
}

Result<> send_in_batch(Turn& turn, Pieces& pieces) {
  Buffer& outbox = turn.descriptor().outbox;
  outbox.reserve(pieces.size());
  outbox.append(pieces.head);
  outbox.append(pieces.tail);
  turn.poller().send(turn.descriptor());
  DUNLIN_TRY(settle(turn));
  pieces.consume(pieces.size() - outbox.size());
  outbox.reset();
  return {};
}

bool take_for_post(Turn& turn) noexcept {
  return turn.try_take() && !turn.descriptor().is_sending && turn.descriptor().outbox.empty() && turn.side().error == 0;
}

void end_sending(Turn& turn) {
  turn.side().fail(0);
  turn.attempt([](int fd) { return kernel.shutdown(fd, SHUT_WR); });
}

}  // namespace

Result<> Socket::write(const Context& ctx, std::string_view head, std::string_view tail) {
  Turn turn(descriptor_, Direction::out);
  DUNLIN_TRY(turn.take(ctx));
  DUNLIN_TRY(turn.descriptor().outbox.empty() ? side_error(turn.side()) : finish_posted(turn, ctx));

  Pieces pieces{head, tail};
  const std::size_t size = pieces.size();
  if (size == 0) return {};
  if (size <= largest_batched_write && turn.batches_sends()) DUNLIN_TRY(send_in_batch(turn, pieces));
  if (pieces.size() == 0) return {};
  Result<> sent = send_all(turn, ctx, pieces);
  if (!sent && pieces.size() != size && !turn.descriptor().closed) end_sending(turn);  // half a message
  return sent;
}

bool Socket::can_post() {
  Turn turn(descriptor_, Direction::out, RuntimeCall::never_parks);
  return take_for_post(turn);
}

bool Socket::post(Buffer& bytes) {
  Turn turn(descriptor_, Direction::out, RuntimeCall::never_parks);
  if (!take_for_post(turn)) return false;
  Descriptor& descriptor = turn.descriptor();
  if (turn.batches_sends()) {
    descriptor.outbox = std::move(bytes);
    turn.poller().send(descriptor);
    return true;
  }
  Pieces rest{bytes.view(), {}};
  send_directly(turn, rest);
  bytes.consume(bytes.size() - rest.size());
  if (bytes.empty()) bytes.reset();
  descriptor.outbox = std::move(bytes);
  if (!descriptor.outbox.empty()) descriptor.report_stall(turn.woken());
  return true;
}

// A close would push the bytes too; but if the peer had sent more, it would drop them for a reset.
bool Socket::send_with_fin(Buffer& bytes) {
  Turn turn(descriptor_, Direction::out, RuntimeCall::never_parks);
  if (!take_for_post(turn)) return false;
  Pieces rest{bytes.view(), {}};
  send_directly(turn, rest, MSG_MORE);
  bytes.consume(bytes.size() - rest.size());
  if (bytes.empty()) end_sending(turn);
  return bytes.empty();
}

void Socket::send_if_idle(std::string_view bytes) const noexcept {
  std::ignore = control([&, descriptor = descriptor_](int fd) {
    Locked locked(descriptor->lock);
    const bool idle = !descriptor->out.taken && descriptor->outbox.empty();
    locked.unlock();
    return idle ? send_pieces(fd, {bytes, {}}) : 0;
  });
}

bool Socket::has_room() const noexcept {
  if (descriptor_ == nullptr) return false;
  const RuntimeCall call;
  const std::scoped_lock lock(descriptor_->lock);
  return descriptor_->out.waiter == nullptr || descriptor_->is_sending;  // a send in the ring never waits for room
}

Result<> Socket::close_write() {
  DUNLIN_TRY(control([descriptor = descriptor_](int fd) {
    Locked locked(descriptor->lock);
    descriptor->out.fail(0);
    locked.unlock();
    return kernel.shutdown(fd, SHUT_WR);
  }));
  return {};
}

}  // namespace dunlin::detail

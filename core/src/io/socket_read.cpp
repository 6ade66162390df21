// Reading. Bytes come by one of two roads: the ring leaves them in the inbox, or the netpoller says that the socket is
// ready and the reader makes the system call. The first is only for a short read that can be batched with others.
#include <dunlin/core/local.hpp>
#include <dunlin/detail/socket.hpp>

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "core/internal/kernel.hpp"
#include "io/turn.hpp"

namespace dunlin::detail {
namespace {

/// A Buffer with less room than this is filled by way of the scratch space, so that it grows only by what has come.
constexpr std::size_t direct_read_size = std::size_t{16} << 10;

std::span<char> scratch_space() {
  using Space = std::array<char, direct_read_size>;
  static constinit const PerThread<std::unique_ptr<Space>> space(
      [] { return std::make_unique_for_overwrite<Space>(); });
  return **space;
}

/// Reads from the socket itself. Returns zero if that brought nothing, and leaves any error in the Descriptor.
std::size_t receive_directly(Turn& turn, std::span<char> target) {
  Descriptor::Side& in = turn.side();
  const ssize_t result =
      turn.attempt([&](int fd) { return kernel.recv(fd, target.data(), target.size(), MSG_DONTWAIT); });
  if (result > 0) {
    // A short read has emptied the socket, so the next need not ask.
    in.ready |= static_cast<std::size_t>(result) == target.size() || turn.descriptor().reads_stop_short;
    return static_cast<std::size_t>(result);
  }
  if (result != -EAGAIN) in.fail(-result);
  return 0;
}

struct IntoSpan {
  std::size_t from_inbox(Buffer& inbox) const noexcept {
    const std::size_t count = inbox.take(target);
    if (inbox.empty()) inbox.reset();
    return count;
  }
  std::size_t from_socket(Turn& turn) const { return receive_directly(turn, target); }

  std::span<char> target;
};

struct IntoBuffer {
  std::size_t from_inbox(Buffer& inbox) const {
    const std::size_t count = inbox.size();
    if (target.empty()) {
      target = std::move(inbox);
    } else {
      target.append(inbox.view());
      inbox.reset();
    }
    return count;
  }

  std::size_t from_socket(Turn& turn) const {
    const bool in_place = target.room().size() >= direct_read_size;
    const std::span<char> space = in_place ? target.room() : scratch_space();
    const std::size_t count = receive_directly(turn, space);
    if (in_place) {
      target.commit(count);
    } else {
      target.append({space.data(), count});
    }
    return count;
  }

  Buffer& target;
};

struct IntoInbox {
  static std::size_t from_inbox(const Buffer& inbox) noexcept { return inbox.size(); }
  static std::size_t from_socket(Turn& turn) {
    const std::span<char> space = scratch_space();
    const std::size_t count = receive_directly(turn, space);
    turn.descriptor().inbox.append({space.data(), count});
    return count;
  }
};

/// Takes what can be had without parking, which may be nothing.
template <class Target>
Result<std::size_t> read_available(Turn& turn, Target target) {
  Descriptor& descriptor = turn.descriptor();
  if (!descriptor.inbox.empty()) return target.from_inbox(descriptor.inbox);
  while (descriptor.in.error == 0 && descriptor.in.ready) {
    if (const std::size_t count = target.from_socket(turn)) return count;
  }
  if (descriptor.closed) return fail(Errc::closed);
  if (descriptor.in.error == Descriptor::ended) return fail(Errc::eof);
  if (descriptor.in.error != 0) return fail(system_error(descriptor.in.error));
  return 0;
}

template <class Target>
Result<std::size_t> read_some(Descriptor* descriptor, const Context& ctx, Target target, bool minds_outbox = false) {
  Turn turn(descriptor, Direction::in);
  DUNLIN_TRY(turn.take(ctx));
  for (;;) {
    Result<std::size_t> count = read_available(turn, target);
    if (!count || *count != 0) return count;
    if (minds_outbox && !descriptor->outbox.empty() && !descriptor->is_sending) return 0;
    DUNLIN_TRY(turn.poller().receive(*descriptor));
    const Result<> woken = turn.wait(ctx);
    if (woken) continue;
    if (woken.error() != Errc::deadline_exceeded) return fail(woken.error());

    // After a pause of the process, or under load, a timer can fire before the netpoller reports bytes that beat it.
    descriptor->in.ready = true;
    count = read_available(turn, target);
    return count == 0U ? fail(woken.error()) : count;
  }
}

}  // namespace

Result<std::size_t> Socket::read(const Context& ctx, std::span<char> target) {
  if (target.empty()) return 0;
  return read_some(descriptor_, ctx, IntoSpan{target});
}

Result<std::size_t> Socket::read(const Context& ctx, Buffer& target) {
  return read_some(descriptor_, ctx, IntoBuffer{target});
}

Result<std::size_t> Socket::read_after_post(const Context& ctx, Buffer& target) {
  return read_some(descriptor_, ctx, IntoBuffer{target}, true);
}

Result<std::size_t> Socket::try_read(Buffer& target) {
  Turn turn(descriptor_, Direction::in);
  if (!turn.try_take()) DUNLIN_TRY(turn.take(Context()));
  return read_available(turn, IntoBuffer{target});
}

Result<std::size_t> Socket::peek() {
  Turn turn(descriptor_, Direction::in);
  if (!turn.try_take()) DUNLIN_TRY(turn.take(Context()));
  return read_available(turn, IntoInbox{});
}

bool Socket::has_input() const {
  return control([descriptor = descriptor_](int fd) {
           if (const std::scoped_lock lock(descriptor->lock); !descriptor->inbox.empty() || descriptor->in.error != 0) {
             return 1;
           }
           pollfd polled{.fd = fd, .events = POLLIN, .revents = 0};
           return kernel.poll(&polled, 1, 0);
         }) != 0;
}

}  // namespace dunlin::detail

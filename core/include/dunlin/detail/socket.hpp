// A non-blocking descriptor that goroutines can wait on. `net` builds its connections and listeners from it.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/detail/buffer.hpp>
#include <dunlin/detail/direction.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <sys/types.h>

#include <span>
#include <string_view>
#include <utility>

namespace dunlin::detail {

struct Descriptor;

/// Calls in one direction take turns, first come first served. `close` wakes them all with `Errc::closed`.
/// Only a goroutine may read or write.
class Socket {
 public:
  enum class Source : bool { other, accepted };

  Socket() noexcept = default;
  /// Takes over `fd`, which is non-blocking, and of the address family `family`.
  Socket(UniqueFd fd, int family, Source source = Source::other);
  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, nullptr)) {}
  Socket& operator=(Socket other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Socket();

  /// At least one byte, or an error. Bytes that come after the context has ended are kept for the next read.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> target);

  /// The same, appending to `target`. An empty `target` gets no memory until bytes have come.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, Buffer& target);

  /// The same, but returns zero if no bytes are known to be waiting.
  [[nodiscard]] Result<std::size_t> try_read(Buffer& target);

  /// How many bytes a read would return at once, as far as is known; or the error that it would.
  [[nodiscard]] Result<std::size_t> peek();

  /// Writes all of `head` and then of `tail`, or fails. A failure after the first byte ends the sending side.
  [[nodiscard]] Result<> write(const Context& ctx, std::string_view head, std::string_view tail = {});

  /// Takes `bytes` and starts to send them, without parking. Leaves them alone, and says so, if an earlier write is
  /// under way. What does not fit the socket goes out at the start of the next `write`, which may be an empty one.
  bool post(Buffer& bytes);
  [[nodiscard]] bool can_post();
  /// As `read`, but returns zero if posted bytes have not fitted the socket. An empty `write` then sends them.
  [[nodiscard]] Result<std::size_t> read_after_post(const Context& ctx, Buffer& target);

  /// Sends what it can of `bytes` without parking, and consumes that. If it was all of them, it ends the sending side
  /// in the same packet, and says so.
  [[nodiscard]] bool send_with_fin(Buffer& bytes);

  /// Sends a few last bytes, if they can go at once and would overtake nothing. Any thread may call it.
  void send_if_idle(std::string_view bytes) const noexcept;

  /// False while a write is parked because the kernel's buffer is full. Any thread may call it.
  [[nodiscard]] bool has_room() const noexcept;

  /// Whether a read would return at once, with bytes or an error.
  [[nodiscard]] bool has_input() const;

  /// Repeats a system call, which returns -1 and sets errno as usual, until it does not fail with EAGAIN.
  [[nodiscard]] Result<std::size_t> retry(const Context& ctx, Direction direction, FunctionRef<ssize_t(int fd)> call);

  /// Makes a system call that does not wait. The descriptor stays open until it returns.
  [[nodiscard]] Result<std::size_t> control(FunctionRef<ssize_t(int fd)> call) const;

  /// It does not wait for its turn: a write that is under way fails.
  [[nodiscard]] Result<> close_write();
  void close() noexcept;

 private:
  friend class BackgroundWriter;
  friend class HangupWatch;
  friend class SocketRoutine;
  friend bool is_reported(Socket& watched, Direction direction);
  friend Result<> wait_until_reported(const Context& ctx, Socket& watched, Direction direction);

  Descriptor* descriptor_ = nullptr;
};

/// Watches a duplicate of `fd`, which belongs to someone else.
[[nodiscard]] Result<Socket> watch_duplicate(int fd);
/// Whether `poll` would report on such a one now. False if it is closed, or another goroutine is waiting for that.
[[nodiscard]] bool is_reported(Socket& watched, Direction direction);
/// Parks until it would.
[[nodiscard]] Result<> wait_until_reported(const Context& ctx, Socket& watched, Direction direction);

/// Parks until `poll` would report on `fd`, which belongs to someone else.
[[nodiscard]] Result<> wait_for_descriptor(const Context& ctx, int fd, Direction direction);
[[nodiscard]] Result<> wait_for_either_direction(const Context& ctx, int fd);

}  // namespace dunlin::detail

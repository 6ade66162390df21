/// @file
/// Channels: queues that pass values between goroutines.
#pragma once

#include <dunlin/detail/channel.hpp>

#include <iterator>

namespace dunlin {

/// The sending end of a Chan. Copies of a Sender share the channel.
template <class T>
class Sender {
 public:
  /// Makes a Sender with no channel. It is never ready: `send` waits for ever, and `select` never chooses it.
  Sender() noexcept = default;

  /// Waits until a receiver or the buffer has taken `value`. Panics if the channel is closed, before or during the
  /// wait.
  void send(T value) const {
    if (detail::send_to(channel_.get(), std::addressof(value), Context()) == detail::Transfer::closed)
      detail::panic_on_closed_send();
  }

  /// Waits until a receiver or the buffer has taken `value`. Fails with `Errc::closed` if the channel is closed, or
  /// with the context's error if `ctx` is cancelled. It moves from `value` only on success.
  [[nodiscard]] Result<> send(const Context& ctx, T&& value) const {
    DUNLIN_TRY(ctx.check());
    const detail::Transfer transfer = detail::send_to(channel_.get(), std::addressof(value), ctx);
    if (transfer == detail::Transfer::closed) return fail(Errc::closed);
    return transfer == detail::Transfer::done ? Result<>() : ctx.check();
  }

  /// Sends a copy of `value`. It waits and fails as the overload that moves does.
  [[nodiscard]] Result<> send(const Context& ctx, const T& value) const { return send(ctx, T(value)); }

  /// Sends `value` if that needs no waiting. Otherwise fails with `Errc::full`, or with `Errc::closed` if the channel
  /// is closed. It moves from `value` only on success.
  [[nodiscard]] Result<> try_send(T&& value) const {
    const detail::Transfer transfer = detail::try_send_to(channel_.get(), std::addressof(value));
    if (transfer == detail::Transfer::done) return {};
    return fail(transfer == detail::Transfer::closed ? Errc::closed : Errc::full);
  }

  /// Sends a copy of `value` if that needs no waiting. Otherwise fails with `Errc::full` or `Errc::closed`.
  [[nodiscard]] Result<> try_send(const T& value) const { return try_send(T(value)); }

  /// Closes the channel, and wakes every sender and receiver that is waiting. Values in the buffer can still be
  /// received. Panics if the channel is already closed, or if this Sender has no channel.
  void close() const { detail::close_channel(channel_.get()); }

 protected:
  /// Wraps the channel that a Chan has made.
  explicit Sender(std::shared_ptr<detail::Channel> channel) noexcept : channel_(std::move(channel)) {}

 private:
  friend struct detail::ChanAccess;

  std::shared_ptr<detail::Channel> channel_;
};

/// The receiving end of a Chan. Copies of a Receiver share the channel.
///
/// A range-based `for` loop over a Receiver gets each value, and ends when the channel is closed and empty.
template <class T>
class Receiver {
 public:
  class Iterator;

  /// Makes a Receiver with no channel. It is never ready: `recv` waits for ever, and `select` never chooses it.
  Receiver() noexcept = default;

  /// Waits for a value, and returns it. Returns nothing once the channel is closed and empty.
  std::optional<T> recv() const {
    detail::Landing<T> landing;
    if (detail::receive_from(channel_.get(), &landing, Context()) == detail::Transfer::closed) return std::nullopt;
    return landing.template take<std::optional<T>>();
  }

  /// Waits for a value, and returns it. Fails with `Errc::closed` once the channel is closed and empty, or with the
  /// context's error if `ctx` is cancelled. A call that fails takes no value from the channel.
  [[nodiscard]] Result<T> recv(const Context& ctx) const {
    DUNLIN_TRY(ctx.check());
    detail::Landing<T> landing;
    const detail::Transfer transfer = detail::receive_from(channel_.get(), &landing, ctx);
    if (transfer == detail::Transfer::done) return landing.template take<Result<T>>();
    return fail(transfer == detail::Transfer::closed ? Errc::closed : ctx.check().error());
  }

  /// Returns a value if that needs no waiting. Otherwise fails with `Errc::empty`, or with `Errc::closed` if the
  /// channel is closed and empty.
  [[nodiscard]] Result<T> try_recv() const {
    detail::Landing<T> landing;
    const detail::Transfer transfer = detail::try_receive_from(channel_.get(), &landing);
    if (transfer == detail::Transfer::done) return landing.template take<Result<T>>();
    return fail(transfer == detail::Transfer::closed ? Errc::closed : Errc::empty);
  }

  /// Returns how many values are in the buffer now.
  [[nodiscard]] std::size_t size() const noexcept { return detail::size_of(channel_.get()); }

  /// Returns how many values the buffer can hold, which is zero for an unbuffered channel.
  [[nodiscard]] std::size_t capacity() const noexcept { return detail::capacity_of(channel_.get()); }

  /// Returns an iterator that receives values. This Receiver must outlive the iterator.
  [[nodiscard]] Iterator begin() const { return Iterator(*this); }

  /// Returns the sentinel that an iterator equals once the channel is closed and empty.
  [[nodiscard]] std::default_sentinel_t end() const noexcept { return {}; }

 protected:
  /// Wraps the channel that a Chan has made.
  explicit Receiver(std::shared_ptr<detail::Channel> channel) noexcept : channel_(std::move(channel)) {}

 private:
  friend struct detail::ChanAccess;

  std::shared_ptr<detail::Channel> channel_;
};

/// A channel: a queue that passes values from some goroutines to others, and makes each side wait for the other.
///
/// ```cpp
/// Chan<int> numbers(16);
/// go([numbers] {
///   for (int n = 0; n < 3; ++n) numbers.send(n);
///   numbers.close();
/// });
/// for (const int n : numbers) write_log("got {}", n);
/// ```
///
/// A Chan is a handle: its copies share the channel. It converts to a Sender or a Receiver, for code that should have
/// only one end. Plain threads may use a channel too, and block where a goroutine would wait.
///
/// Values are moved while the channel is locked, so the move constructor of `T` must not wait. If that constructor
/// throws, the process ends.
template <class T>
class Chan : public Sender<T>, public Receiver<T> {
  static_assert(std::is_move_constructible_v<T> && !std::is_const_v<T>,
                "a channel moves its values, so their type must be movable and not const");

 public:
  /// Makes an unbuffered channel, on which a send and a receive wait for each other.
  Chan() : Chan(0) {}

  /// Makes a channel whose buffer holds `capacity` values. A send waits only while the buffer is full. Panics if the
  /// capacity is too large to allocate.
  explicit Chan(std::size_t capacity)
      : Chan(detail::make_channel(detail::element_type_of<T>, capacity), std::in_place) {}

 private:
  Chan(const std::shared_ptr<detail::Channel>& channel, std::in_place_t /*tag*/) noexcept
      : Sender<T>(channel), Receiver<T>(channel) {}
};

/// An input iterator over a channel's values. It receives a value only when you ask for one, so leaving a loop early
/// loses nothing.
template <class T>
class Receiver<T>::Iterator {
 public:
  using value_type = T;                    ///< The type of the channel's values.
  using difference_type = std::ptrdiff_t;  ///< Required of every standard iterator.

  /// Makes an iterator over `receiver`, which must outlive it.
  explicit Iterator(const Receiver& receiver) noexcept : receiver_(&receiver) {}

  /// Returns the current value, and first waits for it if necessary. You may move from the value.
  T& operator*() const { return *fetch(); }

  /// Drops the current value, and first waits for it if it has not been received yet.
  Iterator& operator++() {
    fetch().reset();
    return *this;
  }

  /// Does the same as the prefix form.
  void operator++(int) { ++*this; }

  /// Returns true if the channel is closed and empty. It waits for the next value or the close to find out.
  bool operator==(std::default_sentinel_t /*end*/) const { return !fetch(); }

 private:
  std::optional<T>& fetch() const {
    if (current_) return current_;
    if (std::optional<T> next = receiver_->recv()) current_.emplace(*std::move(next));
    return current_;
  }

  const Receiver* receiver_;
  mutable std::optional<T> current_;
};

}  // namespace dunlin

// `size()` counts the values in the buffer, which is not the length of the range.
template <class T>
inline constexpr bool std::ranges::disable_sized_range<dunlin::Receiver<T>> = true;
template <class T>
inline constexpr bool std::ranges::disable_sized_range<dunlin::Chan<T>> = true;

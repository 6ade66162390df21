// Channels, as in Go. Any thread may use them; a plain thread blocks where a goroutine parks.
//
// Each of these types is a handle, and its copies share the channel. Values are moved while the channel is locked, so
// their move constructor must not park, and ends the process if it throws.
#pragma once

#include <dunlin/detail/channel.hpp>

#include <iterator>

namespace dunlin {

/// The sending end of a Chan.
template <class T>
class Sender {
 public:
  /// Like Go's nil channel, it is never ready.
  Sender() noexcept = default;

  /// Parks until a receiver or the buffer has taken `value`. Panics if the channel is closed, or is closed meanwhile.
  void send(T value) const {
    if (detail::send_to(channel_.get(), std::addressof(value), Context()) == detail::Transfer::closed)
      detail::panic_on_closed_send();
  }

  /// The same, but fails with `Errc::closed`, or with the context's error. It moves from `value` only on success.
  [[nodiscard]] Result<> send(const Context& ctx, T&& value) const {
    DUNLIN_TRY(ctx.check());
    const detail::Transfer transfer = detail::send_to(channel_.get(), std::addressof(value), ctx);
    if (transfer == detail::Transfer::closed) return fail(Errc::closed);
    return transfer == detail::Transfer::done ? Result<>() : ctx.check();
  }
  [[nodiscard]] Result<> send(const Context& ctx, const T& value) const { return send(ctx, T(value)); }

  /// Does not park: fails with `Errc::full` or `Errc::closed`. It moves from `value` only on success.
  [[nodiscard]] Result<> try_send(T&& value) const {
    const detail::Transfer transfer = detail::try_send_to(channel_.get(), std::addressof(value));
    if (transfer == detail::Transfer::done) return {};
    return fail(transfer == detail::Transfer::closed ? Errc::closed : Errc::full);
  }
  [[nodiscard]] Result<> try_send(const T& value) const { return try_send(T(value)); }

  /// Wakes everyone who waits. What is in the buffer can still be received. A second close panics.
  void close() const { detail::close_channel(channel_.get()); }

 protected:
  explicit Sender(std::shared_ptr<detail::Channel> channel) noexcept : channel_(std::move(channel)) {}

 private:
  friend struct detail::ChanAccess;

  std::shared_ptr<detail::Channel> channel_;
};

/// The receiving end of a Chan. As a range, it gives each value until the channel is closed and drained.
template <class T>
class Receiver {
 public:
  class Iterator;

  /// Like Go's nil channel, it is never ready.
  Receiver() noexcept = default;

  /// Parks until there is a value. Empty once the channel is closed and drained.
  std::optional<T> recv() const {
    detail::Landing<T> landing;
    if (detail::receive_from(channel_.get(), &landing, Context()) == detail::Transfer::closed) return std::nullopt;
    return landing.template take<std::optional<T>>();
  }

  /// The same, but fails with `Errc::closed`, or with the context's error. A call that fails takes nothing.
  [[nodiscard]] Result<T> recv(const Context& ctx) const {
    DUNLIN_TRY(ctx.check());
    detail::Landing<T> landing;
    const detail::Transfer transfer = detail::receive_from(channel_.get(), &landing, ctx);
    if (transfer == detail::Transfer::done) return landing.template take<Result<T>>();
    return fail(transfer == detail::Transfer::closed ? Errc::closed : ctx.check().error());
  }

  /// Does not park: fails with `Errc::empty` or `Errc::closed`.
  [[nodiscard]] Result<T> try_recv() const {
    detail::Landing<T> landing;
    const detail::Transfer transfer = detail::try_receive_from(channel_.get(), &landing);
    if (transfer == detail::Transfer::done) return landing.template take<Result<T>>();
    return fail(transfer == detail::Transfer::closed ? Errc::closed : Errc::empty);
  }

  /// How many values are in the buffer.
  [[nodiscard]] std::size_t size() const noexcept { return detail::size_of(channel_.get()); }
  [[nodiscard]] std::size_t capacity() const noexcept { return detail::capacity_of(channel_.get()); }

  [[nodiscard]] Iterator begin() const { return Iterator(*this); }
  [[nodiscard]] std::default_sentinel_t end() const noexcept { return {}; }

 protected:
  explicit Receiver(std::shared_ptr<detail::Channel> channel) noexcept : channel_(std::move(channel)) {}

 private:
  friend struct detail::ChanAccess;

  std::shared_ptr<detail::Channel> channel_;
};

/// Both ends. It converts to either.
template <class T>
class Chan : public Sender<T>, public Receiver<T> {
  static_assert(std::is_move_constructible_v<T> && !std::is_const_v<T>, "a channel's values are moved");

 public:
  /// Unbuffered: a send and a receive wait for each other.
  Chan() : Chan(0) {}
  explicit Chan(std::size_t capacity)
      : Chan(detail::make_channel(detail::element_type_of<T>, capacity), std::in_place) {}

 private:
  Chan(const std::shared_ptr<detail::Channel>& channel, std::in_place_t /*tag*/) noexcept
      : Sender<T>(channel), Receiver<T>(channel) {}
};

/// It takes a value only when it is asked for one, so stopping early loses nothing.
template <class T>
class Receiver<T>::Iterator {
 public:
  using value_type = T;
  using difference_type = std::ptrdiff_t;

  explicit Iterator(const Receiver& receiver) noexcept : receiver_(&receiver) {}

  /// It may be moved from.
  T& operator*() const { return *fetch(); }
  Iterator& operator++() {
    fetch().reset();
    return *this;
  }
  void operator++(int) { ++*this; }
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

// `size()` counts the buffer, and not what the range will give.
template <class T>
inline constexpr bool std::ranges::disable_sized_range<dunlin::Receiver<T>> = true;
template <class T>
inline constexpr bool std::ranges::disable_sized_range<dunlin::Chan<T>> = true;

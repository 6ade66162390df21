// The cases of a select. Each has a Choice, which is all that the runtime sees, and a `finish` that calls its handler.
#pragma once

#include <dunlin/detail/channel.hpp>
#include <dunlin/detail/hooks.hpp>

#include <array>
#include <span>

namespace dunlin::detail {

class CaseChannel;

struct Choice {
  enum Kind : std::uint8_t { off, send, receive, timeout, done, otherwise };

  Kind kind = off;
  Channel* channel = nullptr;     // of a send or a receive
  CaseChannel* handle = nullptr;  // the same
  ChannelWaiter waiter = {};      // the same
  const Context* ctx = nullptr;   // of `done`
  CancelWaker* waker = nullptr;   // the same
  TimePoint deadline = never;     // of a timeout
  std::size_t index = 0;          // among the cases as they were given
};

/// Performs one of `choices`, which it shuffles, and returns its index. `scratch` is as long as they are.
std::size_t choose(std::span<Choice*> choices, std::span<Channel*> scratch);

/// What every case has.
template <class Self>
class BasicCase {
 public:
  /// Switches the case off unless `enabled`.
  [[nodiscard]] Self when(bool enabled) && {
    enabled_ = enabled_ && enabled;
    return std::move(static_cast<Self&>(*this));
  }

  Choice& prepare(std::size_t index) {
    choice_ = enabled_ ? static_cast<Self&>(*this).describe() : Choice();
    choice_.index = index;
    return choice_;
  }

  /// The case as one that can be kept. Most can already.
  Self keep() && { return std::move(static_cast<Self&>(*this)); }

 protected:
  Choice choice_;
  bool enabled_ = true;
};

template <class C>
concept SelectCase = std::derived_from<std::remove_cvref_t<C>, BasicCase<std::remove_cvref_t<C>>>;

/// The channel of a case. It is borrowed from the caller's handle, which saves two atomic operations, until the case
/// is kept or the select parks.
class CaseChannel {
 public:
  explicit CaseChannel(const std::shared_ptr<Channel>& handle) noexcept : borrowed_(&handle) {}

  [[nodiscard]] Choice choice(Choice::Kind kind, void* value) noexcept {
    Channel* channel = (borrowed_ != nullptr ? *borrowed_ : kept_).get();
    Choice made{.kind = channel != nullptr ? kind : Choice::off, .channel = channel, .handle = this};
    made.waiter.value = value;
    return made;
  }

  void keep() noexcept {
    if (borrowed_ != nullptr) kept_ = *std::exchange(borrowed_, nullptr);
  }

 private:
  const std::shared_ptr<Channel>* borrowed_;
  std::shared_ptr<Channel> kept_;
};

template <class T, class F>
class ReceiveCase : public BasicCase<ReceiveCase<T, F>> {
 public:
  ReceiveCase(const std::shared_ptr<Channel>& channel, F fn) : channel_(channel), fn_(std::move(fn)) {}

  Choice describe() noexcept { return channel_.choice(Choice::receive, &landing_); }

  auto finish() {
    if (this->choice_.waiter.transfer == Transfer::closed) return fn_(std::optional<T>());
    return fn_(landing_.template take<std::optional<T>>());
  }

  ReceiveCase keep() && {
    channel_.keep();
    return std::move(*this);
  }

 private:
  CaseChannel channel_;
  Landing<T> landing_;
  F fn_;
};

/// `Value` is T; or a reference, for a value that stays with the caller unless it is sent. T&& may be to a temporary.
template <class T, class Value, class F>
class SendCase : public BasicCase<SendCase<T, Value, F>> {
 public:
  SendCase(CaseChannel channel, Value value, F fn)
      : channel_(std::move(channel)), value_(std::forward<Value>(value)), fn_(std::move(fn)) {}

  Choice describe() noexcept { return channel_.choice(Choice::send, std::addressof(value_)); }

  auto finish() {
    if (this->choice_.waiter.transfer == Transfer::closed) panic_on_closed_send();
    this->enabled_ = false;  // the value has gone
    return fn_();
  }

  auto keep() && {
    using Kept = std::conditional_t<std::is_rvalue_reference_v<Value>, T, Value>;
    channel_.keep();
    return SendCase<T, Kept, F>(std::move(channel_), std::forward<Value>(value_), std::move(fn_)).when(this->enabled_);
  }

 private:
  CaseChannel channel_;
  Value value_;
  F fn_;
};

/// `Deadline` says when, each time that the case is used.
template <class Deadline, class F>
class TimeCase : public BasicCase<TimeCase<Deadline, F>> {
 public:
  TimeCase(Deadline deadline, F fn) : deadline_(std::move(deadline)), fn_(std::move(fn)) {}

  Choice describe() { return {.kind = Choice::timeout, .deadline = deadline_()}; }
  auto finish() { return fn_(); }

 private:
  Deadline deadline_;
  F fn_;
};

template <class F>
class DoneCase : public BasicCase<DoneCase<F>> {
 public:
  DoneCase(Context ctx, F fn) : ctx_(std::move(ctx)), fn_(std::move(fn)) {}

  Choice describe() noexcept { return {.kind = Choice::done, .ctx = &ctx_, .waker = &waker_}; }
  auto finish() { return fn_(); }

 private:
  Context ctx_;
  CancelWaker waker_;
  F fn_;
};

template <class F>
class OtherwiseCase : public BasicCase<OtherwiseCase<F>> {
 public:
  explicit OtherwiseCase(F fn) : fn_(std::move(fn)) {}

  Choice describe() noexcept { return {.kind = Choice::otherwise}; }
  auto finish() { return fn_(); }

 private:
  F fn_;
};

/// For a case that was given a name, and so has outlived any temporary that it refers to.
template <class C>
inline constexpr bool may_dangle = false;
template <class T, class F>
inline constexpr bool may_dangle<SendCase<T, T&&, F>&> = true;

template <class... Cases>
using SelectResult = std::common_type_t<decltype(std::declval<Cases&>().finish())...>;

template <class R, class First, class... Rest>
R finish_case(std::size_t index, First& first, Rest&... rest) {
  if constexpr (sizeof...(Rest) != 0) {
    if (index != 0) return finish_case<R>(index - 1, rest...);
  }
  return first.finish();
}

template <class... Cases>
SelectResult<Cases...> select_among(Cases&&... cases) {
  static_assert(!(may_dangle<Cases> || ...),
                "this on_send case may refer to a destroyed temporary: write on_send inside the call of select, or "
                "give it std::ref(value)");
  std::size_t index = 0;
  std::array<Choice*, sizeof...(Cases)> choices{&cases.prepare(index++)...};
  std::array<Channel*, sizeof...(Cases)> scratch;
  return finish_case<SelectResult<Cases...>>(choose(choices, scratch), cases...);
}

}  // namespace dunlin::detail

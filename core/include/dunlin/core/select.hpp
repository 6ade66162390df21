// Waiting for whichever of several things comes first.
//
//   bool more = select(on_recv(in, [&](std::optional<int> n) { return n.has_value(); }),
//                      on_send(out, 42, [] { return true; }).when(have_something),
//                      on_timeout(1s, [] { return true; }),
//                      on_done(ctx, [] { return false; }));
//
// A case borrows its arguments, so make it in the call of `select`, or else turn it into a `Case` at once.
#pragma once

#include <dunlin/core/chan.hpp>
#include <dunlin/detail/select_case.hpp>

#include <array>
#include <functional>
#include <memory_resource>
#include <vector>

namespace dunlin {

/// Ready when there is a value, or the channel is closed and drained, which `fn` sees as an empty optional.
template <class T, std::invocable<std::optional<T>> F>
[[nodiscard]] auto on_recv(const Receiver<T>& from, F fn) {
  return detail::ReceiveCase<T, F>(detail::ChanAccess::channel(from), std::move(fn));
}

/// Ready when `value` can be sent, and it is moved from only then. If the channel is closed, choosing it panics.
template <class T, std::invocable F>
[[nodiscard]] auto on_send(const Sender<T>& to, std::type_identity_t<T>&& value, F fn) {
  using Value = std::conditional_t<std::is_trivially_copyable_v<T>, T, T&&>;
  return detail::SendCase<T, Value, F>(detail::CaseChannel(detail::ChanAccess::channel(to)), std::move(value),
                                       std::move(fn));
}
template <class T, std::invocable F>
[[nodiscard]] auto on_send(const Sender<T>& to, const std::type_identity_t<T>& value, F fn) {
  return detail::SendCase<T, T, F>(detail::CaseChannel(detail::ChanAccess::channel(to)), T(value), std::move(fn));
}

/// With `std::ref(value)`, the value stays with the caller until it is sent, even in a `Case`.
template <class T, std::invocable F>
[[nodiscard]] auto on_send(const Sender<T>& to, std::reference_wrapper<T> value, F fn) {
  return detail::SendCase<T, T&, F>(detail::CaseChannel(detail::ChanAccess::channel(to)), value, std::move(fn));
}

/// Ready when `timeout` has passed since the select began.
template <class Rep, class Period, std::invocable F>
[[nodiscard]] auto on_timeout(std::chrono::duration<Rep, Period> timeout, F fn) {
  return detail::TimeCase([timeout] { return detail::after(detail::saturate(timeout)); }, std::move(fn));
}

/// Ready when the context has ended.
template <std::invocable F>
[[nodiscard]] auto on_done(Context ctx, F fn) {
  return detail::DoneCase<F>(std::move(ctx), std::move(fn));
}

/// Go's `default`: chosen if no other case is ready, so that the select does not park.
template <std::invocable F>
[[nodiscard]] auto otherwise(F fn) {
  return detail::OtherwiseCase<F>(std::move(fn));
}

/// Parks until a case is ready, performs it, and returns what its handler does. Among several that are ready, each is
/// as likely. It does not allocate. If every case is switched off, it parks for ever.
template <detail::SelectCase... Cases>
  requires(!detail::is_result<detail::SelectResult<Cases...>>)
detail::SelectResult<Cases...> select(Cases&&... cases) {
  return detail::select_among(std::forward<Cases>(cases)...);
}

template <detail::SelectCase... Cases>
  requires detail::is_result<detail::SelectResult<Cases...>>
[[nodiscard]] detail::SelectResult<Cases...> select(Cases&&... cases) {
  return detail::select_among(std::forward<Cases>(cases)...);
}

/// Any case whose handler returns `R`, for a list that is made at run time. It shares the channel, and owns a value
/// that is to be sent. It can be used again and again, except that a send switches itself off once it has been made.
template <class R = void>
class Case {
 public:
  template <detail::SelectCase C>
  Case(C typed) : held_(std::make_unique<Holder<decltype(std::move(typed).keep())>>(std::move(typed).keep())) {}

 private:
  template <class S>
  friend S select(std::span<Case<S>> cases);

  struct Held {
    Held() = default;
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    virtual ~Held() = default;
    virtual detail::Choice& prepare(std::size_t index) = 0;
    virtual R finish() = 0;
  };

  template <class C>
  struct Holder final : Held {
    explicit Holder(C kept) : typed(std::move(kept)) {}
    detail::Choice& prepare(std::size_t index) override { return typed.prepare(index); }
    R finish() override { return typed.finish(); }

    C typed;
  };

  std::unique_ptr<Held> held_;
};

/// The same as above, for a list. It allocates only for more than 32. A handler must not remove its own case.
template <class R>
[[nodiscard]] R select(std::span<Case<R>> cases) {
  alignas(void*) std::array<std::byte, sizeof(void*) * 2 * 32> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  std::pmr::vector<detail::Choice*> choices(cases.size(), &memory);
  std::pmr::vector<detail::Channel*> scratch(cases.size(), &memory);
  for (std::size_t i = 0; i < cases.size(); ++i) choices[i] = &cases[i].held_->prepare(i);
  return cases[detail::choose(choices, scratch)].held_->finish();
}

template <class R>
[[nodiscard]] R select(std::vector<Case<R>>& cases) {
  return select(std::span(cases));
}

}  // namespace dunlin

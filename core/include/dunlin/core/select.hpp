/// @file
/// `select`: waiting for whichever of several things happens first.
#pragma once

#include <dunlin/core/chan.hpp>
#include <dunlin/detail/select_case.hpp>

#include <array>
#include <functional>
#include <memory_resource>
#include <vector>

namespace dunlin {

/// Makes a case for `select` that receives a value and passes it to `fn`. The case is also ready when the channel is
/// closed and empty, and `fn` then gets an empty optional.
template <class T, std::invocable<std::optional<T>> F>
[[nodiscard]] auto on_recv(const Receiver<T>& from, F fn) {
  return detail::ReceiveCase<T, F>(detail::ChanAccess::channel(from), std::move(fn));
}

/// Makes a case for `select` that sends `value` and then calls `fn`. It moves from `value` only if the case is chosen.
/// If the channel is closed, choosing the case panics.
template <class T, std::invocable F>
[[nodiscard]] auto on_send(const Sender<T>& to, std::type_identity_t<T>&& value, F fn) {
  using Value = std::conditional_t<std::is_trivially_copyable_v<T>, T, T&&>;
  return detail::SendCase<T, Value, F>(detail::CaseChannel(detail::ChanAccess::channel(to)), std::move(value),
                                       std::move(fn));
}

/// Makes a case for `select` that sends a copy of `value` and then calls `fn`. If the channel is closed, choosing the
/// case panics.
template <class T, std::invocable F>
[[nodiscard]] auto on_send(const Sender<T>& to, const std::type_identity_t<T>& value, F fn) {
  return detail::SendCase<T, T, F>(detail::CaseChannel(detail::ChanAccess::channel(to)), T(value), std::move(fn));
}

/// Makes a case for `select` that sends `std::ref(value)` and then calls `fn`. The value stays with the caller until it
/// is sent, even if you keep the case in a Case. If the channel is closed, choosing the case panics.
template <class T, std::invocable F>
[[nodiscard]] auto on_send(const Sender<T>& to, std::reference_wrapper<T> value, F fn) {
  return detail::SendCase<T, T&, F>(detail::CaseChannel(detail::ChanAccess::channel(to)), value, std::move(fn));
}

/// Makes a case for `select` that calls `fn` when `timeout` has passed since the `select` began.
template <class Rep, class Period, std::invocable F>
[[nodiscard]] auto on_timeout(std::chrono::duration<Rep, Period> timeout, F fn) {
  return detail::TimeCase([timeout] { return detail::after(detail::saturate(timeout)); }, std::move(fn));
}

/// Makes a case for `select` that calls `fn` when `ctx` is cancelled.
template <std::invocable F>
[[nodiscard]] auto on_done(Context ctx, F fn) {
  return detail::DoneCase<F>(std::move(ctx), std::move(fn));
}

/// Makes a case for `select` that calls `fn` if no other case is ready, so that the `select` never waits.
template <std::invocable F>
[[nodiscard]] auto otherwise(F fn) {
  return detail::OtherwiseCase<F>(std::move(fn));
}

/// Waits until one of the cases is ready, performs that case alone, and returns what the case's function returns.
///
/// ```cpp
/// const bool more = select(on_recv(in, [](std::optional<int> n) { return n.has_value(); }),
///                          on_send(out, 42, [] { return true; }).when(have_something),
///                          on_timeout(1s, [] { return true; }),
///                          on_done(ctx, [] { return false; }));
/// ```
///
/// If several cases are ready, `select` picks one at random. It stops for a cancelled context only if you give it an
/// `on_done` case. It does not allocate.
///
/// `.when(false)` switches a case off. If every case is switched off, `select` waits for ever.
///
/// A case refers to its arguments, so make the case inside the call of `select`, or convert it to a Case at once.
template <detail::SelectCase... Cases>
  requires(!detail::is_result<detail::SelectResult<Cases...>>)
detail::SelectResult<Cases...> select(Cases&&... cases) {
  return detail::select_among(std::forward<Cases>(cases)...);
}

/// Waits for one of several cases whose functions return a Result. The compiler warns if you drop the Result.
template <detail::SelectCase... Cases>
  requires detail::is_result<detail::SelectResult<Cases...>>
[[nodiscard]] detail::SelectResult<Cases...> select(Cases&&... cases) {
  return detail::select_among(std::forward<Cases>(cases)...);
}

/// Holds any case whose function returns `R`, so that you can build a list of cases for `select` at run time.
///
/// A Case shares its channel, and owns any value that it is to send. You can use a Case in many calls of `select`, but
/// a send switches itself off once it has been made.
template <class R = void>
class Case {
 public:
  /// Converts from the result of `on_recv`, `on_send` or any other function that makes a case.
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

/// Waits until one case of a list is ready, performs it, and returns what its function returns. It allocates only for
/// more than 32 cases. A case's function must not remove its own case from the list.
template <class R>
[[nodiscard]] R select(std::span<Case<R>> cases) {
  alignas(void*) std::array<std::byte, sizeof(void*) * 2 * 32> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  std::pmr::vector<detail::Choice*> choices(cases.size(), &memory);
  std::pmr::vector<detail::Channel*> scratch(cases.size(), &memory);
  for (std::size_t i = 0; i < cases.size(); ++i) choices[i] = &cases[i].held_->prepare(i);
  return cases[detail::choose(choices, scratch)].held_->finish();
}

/// Waits for one of the cases in a vector, as the overload for a span does.
template <class R>
[[nodiscard]] R select(std::vector<Case<R>>& cases) {
  return select(std::span(cases));
}

}  // namespace dunlin

#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace dunlin::detail {

template <class Signature>
class FunctionRef;

/// A callable that is borrowed for the length of a call.
template <class R, class... Args>
class FunctionRef<R(Args...)> {
 public:
  template <class F>
    requires(!std::same_as<std::remove_cvref_t<F>, FunctionRef> && std::is_invocable_r_v<R, F&, Args...>)
  FunctionRef(F&& fn) noexcept  // NOLINT(bugprone-forwarding-reference-overload): the constraint leaves copies alone
      : target_(const_cast<std::remove_cvref_t<F>*>(std::addressof(fn))), call_([](void* target, Args... args) -> R {
          return (*static_cast<std::remove_reference_t<F>*>(target))(std::forward<Args>(args)...);
        }) {}

  R operator()(Args... args) const { return call_(target_, std::forward<Args>(args)...); }

 private:
  void* target_;
  R (*call_)(void*, Args...);
};

}  // namespace dunlin::detail

#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/recover.hpp>

#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace dunlin::detail {

template <class F, class... Args>
using ValueOf = std::remove_cvref_t<std::invoke_result_t<std::decay_t<F>&, Args...>>;

/// `Result<T>`, unless `T` is a Result already.
template <class T>
using Flattened = std::conditional_t<is_result<T>, T, Result<T>>;

/// Carries what a function returned or threw back to a caller on another stack.
template <class T>
class Outcome {
 public:
  template <class F>
  void capture(F&& fn) noexcept {
    thrown_ = catch_thrown([&] {
      if constexpr (std::is_void_v<T>) {
        fn();
      } else {
        value_.emplace(fn());
      }
    });
  }

  void rethrow() {
    if (thrown_.exception) throw_again(std::exchange(thrown_, {}));
  }

  T take() {
    rethrow();
    if constexpr (!std::is_void_v<T>) return std::move(value_).value();
  }

  Flattened<T> take_as_result() {
    if constexpr (std::is_void_v<T>) {
      take();
      return {};
    } else {
      return take();
    }
  }

 private:
  std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> value_;
  Thrown thrown_;
};

}  // namespace dunlin::detail

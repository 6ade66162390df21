#pragma once

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace dunlin::detail {

/// Carries what a function returned or threw back to a caller on another stack.
template <class T>
class Outcome {
 public:
  template <class F>
  void capture(F&& fn) noexcept {
    try {
      if constexpr (std::is_void_v<T>) {
        fn();
      } else {
        value_.emplace(fn());
      }
    } catch (...) {
      exception_ = std::current_exception();
    }
  }

  T take() {
    if (exception_) std::rethrow_exception(std::exchange(exception_, nullptr));
    if constexpr (!std::is_void_v<T>) return std::move(value_).value();
  }

 private:
  std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> value_;
  std::exception_ptr exception_;
};

}  // namespace dunlin::detail

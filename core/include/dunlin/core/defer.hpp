/// @file
/// `Defer`: running clean-up code at the end of a scope.
#pragma once

#include <concepts>
#include <utility>

namespace dunlin {

/// Runs a function when the scope ends, whether by a return or by an exception: `Defer cleanup([&] { ::close(fd); });`
///
/// The function may wait. It must not throw.
template <std::invocable F>
class [[nodiscard]] Defer {
 public:
  /// Keeps `fn`, to call it later.
  explicit Defer(F fn) : fn_(std::move(fn)) {}
  Defer(const Defer&) = delete;
  Defer& operator=(const Defer&) = delete;

  /// Calls the function.
  ~Defer() { fn_(); }

 private:
  F fn_;
};

}  // namespace dunlin

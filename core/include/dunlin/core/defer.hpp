#pragma once

#include <concepts>
#include <utility>

namespace dunlin {

/// Runs a function when the scope ends, however it ends: `Defer cleanup([&] { ... });`
/// The function may park. It must not throw.
template <std::invocable F>
class [[nodiscard]] Defer {
 public:
  explicit Defer(F fn) : fn_(std::move(fn)) {}
  Defer(const Defer&) = delete;
  Defer& operator=(const Defer&) = delete;
  ~Defer() { fn_(); }

 private:
  F fn_;
};

}  // namespace dunlin

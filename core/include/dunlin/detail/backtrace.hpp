#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace dunlin::detail {

/// The innermost frames of a stack.
class Backtrace {
 public:
  /// The caller's. In a signal handler, that of the code that was interrupted. It does not allocate.
  static Backtrace here() noexcept;

  /// A line for each frame, each after a newline and indented, without the runtime's own frames at the top.
  /// The first call reads the program's debug information, which takes a while and needs a thread's own stack.
  [[nodiscard]] std::string describe() const;

  friend auto operator<=>(const Backtrace&, const Backtrace&) = default;

 private:
  std::array<std::uintptr_t, 48> addresses_{};  // each inside a call; zero after the last
};

}  // namespace dunlin::detail

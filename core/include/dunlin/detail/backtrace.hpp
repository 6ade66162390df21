#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace dunlin::detail {

struct StackFrame {
  /// Whether it is of dunlin or of the standard library.
  [[nodiscard]] bool is_library_code() const noexcept;

  std::string function;
  std::string file = {};  // empty without debug information
  int line = 0;
  bool is_system = false;  // it is the C or the C++ library's
};

/// Several, with the innermost first, if functions were inlined. They last for ever. It needs what `describe` does.
[[nodiscard]] const std::vector<StackFrame>& frames_at(std::uintptr_t address);

/// The innermost frames of a stack.
class Backtrace {
 public:
  /// The caller's. In a signal handler, that of the code that was interrupted. It does not allocate.
  static Backtrace here() noexcept;

  /// The same with no frame twice, so that it reaches past a recursion.
  static Backtrace here_without_repeats() noexcept;

  /// Adds an outer frame. Returns whether there is room for more.
  bool add(std::uintptr_t address) noexcept;
  [[nodiscard]] bool empty() const noexcept { return addresses_[0] == 0; }

  [[nodiscard]] std::span<const std::uintptr_t> addresses() const noexcept;
  [[nodiscard]] std::size_t hash() const noexcept;

  /// A line for each frame, each after a newline and indented: the program's own, and the calls that it had made. The
  /// runtime's frames above those are left out, and so are dunlin's and the standard library's below.
  /// The first call reads the program's debug information, which takes a while and needs a thread's own stack.
  [[nodiscard]] std::string describe() const;

  /// The frames that `describe` shows.
  [[nodiscard]] std::vector<const StackFrame*> telling_frames() const;

  friend auto operator<=>(const Backtrace&, const Backtrace&) = default;

 private:
  template <bool skips_repeats>
  static Backtrace walk() noexcept;

  std::array<std::uintptr_t, 48> addresses_{};  // each inside a call; zero after the last
};

}  // namespace dunlin::detail

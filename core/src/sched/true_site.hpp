// `make_shared` and the like give their own line as the site of what they make. The program's line is then found from a
// backtrace, and only when it is to be shown, since that reads the debug information.
#pragma once

#include <dunlin/detail/backtrace.hpp>

namespace dunlin::detail {

/// While it lives, the dump says that the calling goroutine was started at the program's innermost frame in `calls`.
class TrueSite {
 public:
  explicit TrueSite(const Backtrace& calls);
  TrueSite(const TrueSite&) = delete;
  TrueSite& operator=(const TrueSite&) = delete;
  ~TrueSite();

  /// These two need what `Backtrace::describe` does. Null if there is no such frame.
  [[nodiscard]] static const StackFrame* of(std::uint64_t goroutine);
  [[nodiscard]] static const StackFrame* in(const Backtrace& calls);

 private:
  std::uint64_t goroutine_ = 0;
};

}  // namespace dunlin::detail

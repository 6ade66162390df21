#pragma once

#include <memory>
#include <source_location>

namespace dunlin::detail {

class RuntimeCall;

/// The body of a goroutine that waits without a stack. It returns instead of parking, and is called again from the top.
class Hibernator {
 public:
  Hibernator() = default;
  Hibernator(const Hibernator&) = delete;
  Hibernator& operator=(const Hibernator&) = delete;
  virtual ~Hibernator() = default;

  /// Runs as user code. Returns false to end the goroutine.
  virtual bool step() = 0;

  /// Whether `step` calls user code only within a RequestScope. So must the goroutines that it starts outside one.
  /// If not, it goes through sync/admission.hpp first, and counts as a part of the request that started it.
  [[nodiscard]] virtual bool is_library_code() const noexcept { return false; }

  /// Runs in the runtime, once `step` has returned. Arms a wait and returns true, or returns false to step again.
  virtual bool hibernate(RuntimeCall& call) = 0;
};

/// Runs `body` in a new goroutine, which owns it.
void go_hibernating(std::unique_ptr<Hibernator> body, std::source_location site);

}  // namespace dunlin::detail

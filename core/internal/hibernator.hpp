#pragma once

#include <dunlin/detail/function_ref.hpp>

#include <concepts>
#include <new>
#include <source_location>
#include <utility>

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

void spawn_hibernator(std::source_location site, std::size_t size, FunctionRef<Hibernator*(void* room)> make);

/// Makes a `T`, in one block with the record of a new goroutine that runs it. No base of `T` that comes before its
/// Hibernator may have a virtual function.
template <std::derived_from<Hibernator> T, class... Args>
void go_hibernating(std::source_location site, Args&&... args) {
  static_assert(alignof(T) == alignof(void*));
  spawn_hibernator(site, sizeof(T), [&](void* room) { return ::new (room) T(std::forward<Args>(args)...); });
}

}  // namespace dunlin::detail

// Looking at the program's thread-locals on one thread.
#pragma once

#include <cstdint>
#include <span>

#include "base/tls_layout.hpp"

namespace dunlin::detail {

/// Only for the thread that it is attached to.
class TlsWatch {
 public:
  explicit TlsWatch(std::span<const TlsVariable> variables) noexcept : variables_(variables) {}

  void attach() noexcept;

  [[nodiscard]] bool is_on() const noexcept { return !variables_.empty(); }

  /// A variable that is not as it is in a new thread; or null, and then the thread is *clean*.
  [[nodiscard]] const TlsVariable* changed() const noexcept;

  /// Whether the caller's registers, or its stack up to `top`, may hold the address of one. It errs towards yes.
  [[nodiscard]] bool is_pointed_to(const void* top) const noexcept;

 private:
  enum class Sighting : std::uint8_t { nothing, thread_pointer, variable };

  [[nodiscard]] Sighting scan(const void* top) const noexcept;
  [[nodiscard]] bool a_register_has_the_thread_pointer() const noexcept;

  std::span<const TlsVariable> variables_;
  std::uintptr_t to_offset_ = 0;  // the thread pointer, negated so that no copy of it is left for `scan` to find
};

}  // namespace dunlin::detail

#pragma once

#include <dunlin/detail/backtrace.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <cstdint>

namespace dunlin::detail {

/// Reads the process's own memory through the kernel, so a bad address is no crash. It is safe in a signal handler.
class OwnMemory {
 public:
  OwnMemory() noexcept;

  /// Returns how many bytes could be read.
  [[nodiscard]] std::size_t read_bytes(std::uintptr_t address, std::span<char> target) const noexcept;

  template <class T>
  [[nodiscard]] bool read(const void* address, T& target) const noexcept {
    constexpr std::size_t size = sizeof(T);  // NOLINT(bugprone-sizeof-expression): it may be a pointer
    return read_bytes(reinterpret_cast<std::uintptr_t>(address), {reinterpret_cast<char*>(&target), size}) == size;
  }

 private:
  UniqueFd file_;
};

struct Registers {
  std::uintptr_t instruction;
  std::uintptr_t stack_pointer;
  std::uintptr_t frame_pointer;  // zero if it is not known
};

/// The stack of a thread that was interrupted, from a copy of its bytes from `base` up.
[[nodiscard]] Backtrace walk_copied_stack(Registers registers, std::uintptr_t base, std::string_view copy) noexcept;

struct RemoteStack {
  Backtrace trace;
  bool is_in_allocator = false;
};

/// The stack of a thread that waits in the kernel, from the two registers that /proc gives. It does not allocate. If
/// the thread moves on meanwhile, the result is wrong and no harm is done.
[[nodiscard]] RemoteStack walk_remote_stack(std::uintptr_t stack_pointer, std::uintptr_t instruction) noexcept;

}  // namespace dunlin::detail

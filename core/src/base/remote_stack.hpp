#pragma once

#include <dunlin/detail/backtrace.hpp>

#include <cstdint>

namespace dunlin::detail {

struct RemoteStack {
  Backtrace trace;
  bool is_in_allocator = false;
};

/// The stack of a thread that waits in the kernel, from the two registers that /proc gives. It does not allocate. If
/// the thread moves on meanwhile, the result is wrong and no harm is done.
[[nodiscard]] RemoteStack walk_remote_stack(std::uintptr_t stack_pointer, std::uintptr_t instruction) noexcept;

}  // namespace dunlin::detail

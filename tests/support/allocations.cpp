#include "support/allocations.hpp"

#include <cstdlib>
#include <dunlin/detail/per_thread.hpp>
#include <new>

#ifndef DUNLIN_SANITIZED

namespace {

constinit thread_local std::size_t allocation_count = 0;

}  // namespace

DUNLIN_PER_THREAD std::size_t test::allocations_of_this_thread() {
  dunlin::detail::not_pure();
  return allocation_count;
}

DUNLIN_PER_THREAD void* operator new(std::size_t size) {
  ++allocation_count;
  void* memory = std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}

[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

#endif

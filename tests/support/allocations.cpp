#include "support/allocations.hpp"

#include <atomic>

#include "core/internal/per_thread.hpp"

#ifndef DUNLIN_SANITIZED

namespace {

DUNLIN_THREAD_LOCAL(thread_allocations, std::size_t);
constinit std::atomic<std::size_t> process_allocations = 0;

DUNLIN_PER_THREAD void* counted(void* memory) noexcept {
  ++thread_allocations.value;
  process_allocations.fetch_add(1, std::memory_order_relaxed);
  return memory;
}

}  // namespace

DUNLIN_PER_THREAD std::size_t test::allocations_of_this_thread() {
  dunlin::detail::not_pure();
  return thread_allocations.value;
}

std::size_t test::allocations_of_the_process() {
  return process_allocations.load(std::memory_order_relaxed);
}

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*, readability-*): glibc's names
extern "C" {

void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* memory, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept {
  return counted(__libc_malloc(size));
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  return counted(__libc_calloc(count, size));
}

void* realloc(void* memory, std::size_t size) noexcept {
  return counted(__libc_realloc(memory, size));
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return counted(__libc_memalign(alignment, size));
}
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl*, readability-*)

#endif

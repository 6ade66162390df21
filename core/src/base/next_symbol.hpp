#pragma once

#include <atomic>
#include <string_view>

/// Begins dunlin's definition of a function of libc's, in which `DUNLIN_NEXT(name)` is libc's own.
#define DUNLIN_INTERPOSE extern "C" [[gnu::used, gnu::visibility("default")]]
#define DUNLIN_NEXT(name) dunlin::detail::next_after<name>(#name)

namespace dunlin::detail {

/// The function that would have had `name` if dunlin did not define it: a sanitizer's, or libc's. It is
/// `dlsym(RTLD_NEXT)`, but it does not allocate; an allocator that is starting up takes locks, and would come back
/// here.
[[nodiscard]] void* next_symbol(std::string_view name) noexcept;

template <auto& own>
auto* next_after(const char* name) noexcept {
  static constinit std::atomic<void*> known{nullptr};
  void* next = known.load(std::memory_order_relaxed);
  if (next == nullptr) [[unlikely]]
    known.store(next = next_symbol(name), std::memory_order_relaxed);
  return reinterpret_cast<decltype(&own)>(next);
}

}  // namespace dunlin::detail

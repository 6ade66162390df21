#pragma once

#include <string_view>

namespace dunlin::detail {

/// The function that would have had `name` if dunlin did not define it: a sanitizer's, or libc's. It is
/// `dlsym(RTLD_NEXT)`, but it does not allocate; an allocator that is starting up takes locks, and would come back
/// here.
[[nodiscard]] void* next_symbol(std::string_view name) noexcept;

}  // namespace dunlin::detail

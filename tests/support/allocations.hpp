// Counting calls of malloc and its kin. A sanitizer has its own, so there is no count under one.
#pragma once

#include <cstddef>

#include "base/cpu.hpp"

#if defined(DUNLIN_ASAN) || defined(DUNLIN_TSAN)
#define DUNLIN_SANITIZED 1
#endif

namespace test {

std::size_t allocations_of_this_thread();
std::size_t allocations_of_the_process();

}  // namespace test

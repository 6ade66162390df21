// Declarations that exist only to tell the user what to write. tests/api/test_compile_errors.py has a case for each.
#pragma once

#if __cplusplus <= 202002L
#error "dunlin needs C++23: compile with -std=c++23, or link CMake's target dunlin::core, dunlin::net or dunlin::http"
#endif

/// Marks an overload that only a mistake can choose. The advice is the first line of the compiler's error.
#define DUNLIN_MISTAKE(advice) [[gnu::unavailable(advice)]]

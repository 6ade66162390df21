// Declarations that exist only to tell the user what to write. tests/api/test_compile_errors.py has a case for each.
#pragma once

#if __cplusplus <= 202002L
#error "dunlin needs C++23: compile with -std=c++23, or link CMake's target dunlin::core, dunlin::net or dunlin::http"
#endif

/// Marks an overload that only a mistake can choose. The advice is the first line of the compiler's error.
#define DUNLIN_MISTAKE(advice) __attribute__((unavailable(advice)))

#include <concepts>
#include <string_view>
#include <type_traits>

// A program may have a `run`, a `go` or a `fail` of its own. These keep a mistake's overload from taking its calls.
namespace dunlin::detail {

template <class F>
concept FunctionLike =
    std::is_function_v<std::remove_pointer_t<std::decay_t<F>>> || requires { &std::decay_t<F>::operator(); };

/// It takes a conversion to make one, so any function that takes the text wins.
struct AnyText {
  AnyText(const std::convertible_to<std::string_view> auto& /*text*/) {}
};

}  // namespace dunlin::detail

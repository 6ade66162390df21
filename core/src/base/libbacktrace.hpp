// The three functions of libbacktrace that dunlin calls. Most builds of g++ install no header for the library, and give
// its symbols a prefix, which cmake/Dependencies.cmake finds.
#pragma once

#include <cstdint>

namespace dunlin::detail::libbacktrace {

struct State;

using OnError = void (*)(void* data, const char* message, int number);
using OnFrame = int (*)(void* data, std::uintptr_t address, const char* file, int line, const char* function);
using OnSymbol = void (*)(void* data, std::uintptr_t address, const char* name, std::uintptr_t start,
                          std::uintptr_t size);

State* create_state(const char* program, int is_threaded, OnError on_error,
                    void* data) asm(DUNLIN_BACKTRACE_PREFIX "backtrace_create_state");

int find_frames(State* state, std::uintptr_t address, OnFrame on_frame, OnError on_error,
                void* data) asm(DUNLIN_BACKTRACE_PREFIX "backtrace_pcinfo");

int find_symbol(State* state, std::uintptr_t address, OnSymbol on_symbol, OnError on_error,
                void* data) asm(DUNLIN_BACKTRACE_PREFIX "backtrace_syminfo");

}  // namespace dunlin::detail::libbacktrace

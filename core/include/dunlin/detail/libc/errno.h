// Stands in front of libc's <errno.h>, in all code that is compiled for dunlin.
//
// glibc tells the compiler that errno's address never changes, so a function works it out once. If its goroutine then
// parks and changes threads, it uses the old thread's errno, which may have been unmapped. The function need not name
// errno: std::stoi does, and is inlined. Here each use asks again.
#pragma once
#pragma GCC system_header

#include_next <errno.h>

#ifdef __cplusplus

extern "C++" inline int* dunlin_errno_location() noexcept {
  int* (*locate)() = __errno_location;
  __asm__ volatile("" : "+r"(locate));  // so that the compiler does not know what it calls
  return locate();
}

#undef errno
#define errno (*::dunlin_errno_location())

#endif

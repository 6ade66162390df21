// Two of libc's functions, defined so that a seed which calls one fails with the cause. They are in a header because a
// library that defined them would be linked into every program.
#pragma once

#include <pthread.h>
#include <sys/socket.h>

namespace dunlin::detail {
int start_real_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                      void* argument) noexcept;
int open_real_socket(int family, int type, int protocol) noexcept;
}  // namespace dunlin::detail

#ifndef DUNLIN_IN_SIMULATOR
// NOLINTBEGIN(readability-*, misc-definitions-in-headers): libc's names, and they are weak

extern "C" [[gnu::weak, gnu::visibility("default")]] int pthread_create(pthread_t* thread,
                                                                        const pthread_attr_t* attributes,
                                                                        void* (*run)(void*), void* argument) noexcept {
  return dunlin::detail::start_real_thread(thread, attributes, run, argument);
}

extern "C" [[gnu::weak, gnu::visibility("default")]] int socket(int family, int type, int protocol) noexcept {
  return dunlin::detail::open_real_socket(family, type, protocol);
}

// NOLINTEND(readability-*, misc-definitions-in-headers)
#endif

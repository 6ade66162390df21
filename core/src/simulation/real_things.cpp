#include <dunlin/detail/real_things.hpp>

#include <dlfcn.h>

#include "simulation/system_calls.hpp"
#include "simulation/world.hpp"

namespace dunlin::detail {
namespace {

/// A sanitizer's, which the program's own definition has hidden; or else libc's.
template <class Function>
Function* real(const std::string& name) noexcept {
  void* const sanitizers = dlsym(RTLD_DEFAULT, ("__interceptor_" + name).c_str());
  return reinterpret_cast<Function*>(sanitizers != nullptr ? sanitizers : dlsym(RTLD_NEXT, name.c_str()));
}

}  // namespace

int start_real_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                      void* argument) noexcept {
  static auto* const start = real<decltype(start_real_thread)>("pthread_create");
  if (World* world = World::current()) world->fail("it has started a real thread; use go() in its place");
  return start(thread, attributes, run, argument);
}

int open_real_socket(int family, int type, int protocol) noexcept {
  static auto* const open = real<decltype(open_real_socket)>("socket");
  World* world = World::current();
  if (world == nullptr) return open(family, type, protocol);
  world->fail(real_socket_complaint);
  errno = EPERM;
  return -1;
}

}  // namespace dunlin::detail

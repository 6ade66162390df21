#include "core/internal/per_thread.hpp"

#include <dunlin/core/local.hpp>

#include <cxxabi.h>
#include <pthread.h>

#include <system_error>

extern "C" [[gnu::visibility("hidden")]] void* __dso_handle;  // NOLINT(readability-*): the ABI's name

namespace dunlin::detail {

void at_thread_exit(void (*fn)(void*), void* argument) noexcept {
  abi::__cxa_thread_atexit(fn, argument, static_cast<void*>(&__dso_handle));
}

ThreadValue* ThreadSlot::find() const noexcept {
  const std::uint64_t key = key_.load(std::memory_order_acquire);  // pairs with add
  return key == none ? nullptr : static_cast<ThreadValue*>(pthread_getspecific(static_cast<pthread_key_t>(key)));
}

ThreadValue* ThreadSlot::add(std::unique_ptr<ThreadValue> value) const {
  const auto check = [](int error) {
    if (error != 0) throw std::system_error(error, std::system_category(), "cannot create another PerThread variable");
  };
  if (std::uint64_t known = key_.load(std::memory_order_acquire); known == none) {
    pthread_key_t key = 0;
    check(pthread_key_create(&key, nullptr));
    if (!key_.compare_exchange_strong(known, key)) pthread_key_delete(key);
  }
  value->key = static_cast<pthread_key_t>(key_.load(std::memory_order_acquire));
  check(pthread_setspecific(value->key, value.get()));
  const auto destroy = [](void* erased) {
    const pthread_key_t key = static_cast<ThreadValue*>(erased)->key;
    delete static_cast<ThreadValue*>(erased);
    pthread_setspecific(key, nullptr);
  };
  at_thread_exit(destroy, value.get());
  return value.release();
}

}  // namespace dunlin::detail

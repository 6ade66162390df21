#include <dunlin/core/local.hpp>

#include "sched/runtime_call.hpp"

namespace dunlin {
namespace detail {
namespace {

/// A destructor may use another Local, and so add to the list.
void destroy_all(LocalValue*& first) noexcept {
  while (first != nullptr) delete std::exchange(first, first->next);
}

struct LocalsOfThread {
  LocalsOfThread() = default;
  LocalsOfThread(const LocalsOfThread&) = delete;
  LocalsOfThread& operator=(const LocalsOfThread&) = delete;
  ~LocalsOfThread() { destroy_all(first); }

  LocalValue* first = nullptr;
};

DUNLIN_PER_THREAD LocalValue*& callers_locals() noexcept {
  const Machine* machine = Machine::current();
  if (machine != nullptr && machine->goroutine() != nullptr) return machine->goroutine()->locals;
  static constinit const PerThread<LocalsOfThread> of_thread;
  return of_thread->first;
}

}  // namespace

std::uint64_t new_local_key() noexcept {
  static constinit std::atomic<std::uint64_t> next{0};
  return next.fetch_add(1, std::memory_order_relaxed);
}

LocalValue* find_local(std::uint64_t key) noexcept {
  LocalValue* value = callers_locals();
  while (value != nullptr && value->key != key) value = value->next;
  return value;
}

LocalValue* add_local(std::uint64_t key, std::unique_ptr<LocalValue> value) noexcept {
  value->key = key;
  value->next = callers_locals();
  return callers_locals() = value.release();
}

void destroy_locals() noexcept {
  destroy_all(callers_locals());
}

bool has_locals() noexcept {
  return callers_locals() != nullptr;
}

FreshLocals::FreshLocals() noexcept : outer_(std::exchange(callers_locals(), nullptr)) {}

FreshLocals::~FreshLocals() {
  destroy_locals();
  callers_locals() = outer_;
}

}  // namespace detail

// Both are runtime calls, because the signal handler changes the count too.

ThreadPin::ThreadPin() noexcept {
  const detail::RuntimeCall call;
  goroutine_ = call.goroutine();
  if (goroutine_ != nullptr) ++goroutine_->pins;
}

ThreadPin::~ThreadPin() {
  const detail::RuntimeCall call;
  if (goroutine_ != nullptr) --goroutine_->pins;
}

}  // namespace dunlin

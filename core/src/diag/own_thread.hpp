#pragma once

#include <dunlin/core/defer.hpp>
#include <dunlin/core/wait_group.hpp>
#include <dunlin/detail/function_ref.hpp>

#include <thread>

#include "sched/runtime_call.hpp"
#include "sched/scheduler.hpp"

namespace dunlin::detail {

/// Parks while a new thread calls `survey`. It is not an extra M, because a look inside is wanted most when those are
/// all stuck. Throws `std::system_error` if there is no thread to be had.
inline void on_own_thread(Scheduler& scheduler, FunctionRef<void()> survey) {
  if (is_simulated()) {
    const RuntimeCall call;  // so that the survey passes over its own thread
    return survey();
  }
  ++scheduler.surveys();
  const Defer uncount([&] { --scheduler.surveys(); });
  WaitGroup finished;
  finished.add();
  std::jthread thread;  // joined, so that it does not outlast the runtime
  try {
    thread = std::jthread([&] {
      survey();
      finished.done();
    });
  } catch (...) {
    finished.done();
    throw;
  }
  finished.wait();
}

}  // namespace dunlin::detail

// The boundary between user code and the runtime.
#pragma once

#include <dunlin/detail/simulated.hpp>

#include "sched/goroutine.hpp"
#include "sched/machine.hpp"

namespace dunlin::detail {

/// While one lives, the calling goroutine holds a P that cannot be retaken, and its thread is not suspended. Every
/// function that takes a SpinLock or touches a P starts with one. They nest, and on a plain thread they do nothing.
///
/// Making one is also where a goroutine gives way, if it has lost its P or has been asked for it.
class RuntimeCall {
 public:
  enum Kind : bool {
    never_parks,  // so the caller may count on staying on its thread, even if it has to give way
    may_park,
  };

  explicit RuntimeCall(Kind kind = never_parks) noexcept {
    Machine* machine = Machine::current();
    if (machine == nullptr || machine->goroutine() == nullptr) return;
    goroutine_ = machine->goroutine();
    outermost_ = !machine->in_runtime();
    if (outermost_ && !machine->enter_runtime()) [[unlikely]]
      give_way(kind);
  }
  RuntimeCall(const RuntimeCall&) = delete;
  RuntimeCall& operator=(const RuntimeCall&) = delete;
  ~RuntimeCall() {
    if (outermost_) machine().leave_runtime();
  }

  /// Null on a plain thread.
  [[nodiscard]] Goroutine* goroutine() const noexcept { return goroutine_; }

  /// Whether the caller is one of its goroutines, and so holds one of its Ps.
  [[nodiscard]] bool is_in(const Scheduler& scheduler) const noexcept {
    return goroutine_ != nullptr && &goroutine_->scheduler == &scheduler;
  }

  // For a goroutine only. Both may change at a park.
  [[nodiscard]] Machine& machine() const noexcept { return *goroutine_->machine; }
  [[nodiscard]] Processor& processor() const noexcept { return *machine().processor(); }

 private:
  void give_way(Kind kind) noexcept {
    const bool stays = kind == never_parks || machine().may_need_its_thread();
    if (stays) ++goroutine_->pins;
    machine().give_way();
    if (stays) --goroutine_->pins;
  }

  Goroutine* goroutine_ = nullptr;
  bool outermost_ = false;
};

/// For a call at which goroutines may race, and which would not otherwise let its goroutine be switched out.
inline void offer_simulated_switch() noexcept {
  if (is_simulated()) [[unlikely]]
    RuntimeCall{RuntimeCall::may_park};  // NOLINT(bugprone-unused-raii)
}

}  // namespace dunlin::detail

#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/spin_lock.hpp>

#include "core/internal/triage.hpp"

namespace dunlin::detail {

/// A server puts it in the Context of its handlers. The value ends when the server begins to drain.
inline constexpr Key<Context> drain_key{"drain"};

/// Whether `ctx` is a handler's, or comes from one by any way but `without_cancel`.
[[nodiscard]] bool is_for_a_client(const Context& ctx) noexcept;

/// The places of a pool. It is a semaphore whose queue is a Triage, for those who wait on behalf of a server's client.
/// Others are never refused. Any thread may use it.
class Gate {
 public:
  explicit Gate(std::size_t places) noexcept : free_(places) {}

  [[nodiscard]] bool try_enter() noexcept;
  /// Parks for a place. It fails with the context's error, or with `Errc::full`.
  [[nodiscard]] Result<> enter(const Context& ctx);
  void leave() noexcept;

 private:
  SpinLock lock_;
  std::size_t free_;  // lock_; zero while anyone waits
  Triage waiters_;    // lock_
};

}  // namespace dunlin::detail

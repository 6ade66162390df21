// Every Goroutine record of a runtime, living or cached, so that they can be listed.
#pragma once

#include <dunlin/detail/function_ref.hpp>
#include <dunlin/detail/list.hpp>
#include <dunlin/detail/spin_lock.hpp>

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>

#include "base/cpu.hpp"
#include "sched/goroutine.hpp"

namespace dunlin::detail {

/// A record is entered when it is allocated, not each time that it is reused, and under a lock that its P seldom
/// shares.
class Registry {
 public:
  struct Free {
    void operator()(Goroutine* goroutine) const noexcept;
  };
  /// One that is not in a Registry.
  using Record = std::unique_ptr<Goroutine, Free>;

  /// With room for a body of that size.
  static Record allocate(Scheduler& scheduler, std::size_t body_size = sizeof(Closure));

  Registry() = default;
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;
  ~Registry();

  /// `hint` picks the shard.
  Goroutine& add(Record record, std::size_t hint) noexcept;
  void destroy(Goroutine& goroutine) noexcept;

  /// Visits each living goroutine, under a lock that keeps its record from being freed. `visit` must not throw.
  void for_each(FunctionRef<void(Goroutine&)> visit);

 private:
  struct alignas(cache_line) Shard {
    SpinLock lock;
    List<Goroutine> records;  // lock
  };

  std::array<Shard, 64> shards_;
  std::mutex walk_mutex_;
};

}  // namespace dunlin::detail

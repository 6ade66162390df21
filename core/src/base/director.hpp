// What the runtime asks of a simulation.
//
// A simulated P is always asked to give way, and always has chores. So its goroutines reach the slow paths, which call
// the Director, and the fast paths need no test. Only a lock has one, since it has no slow path while it is free.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/simulated.hpp>

#include <cstdint>
#include <string_view>

namespace dunlin::detail {

class Processor;
struct Goroutine;

class Director {
 public:
  /// For the P's thread, between goroutines. Null when the simulation is over.
  virtual Goroutine* next(Processor& processor) noexcept = 0;
  /// Whether the running goroutine is to give way, at a call that may park.
  virtual bool wants_switch() noexcept = 0;

  // Any thread may call these.

  /// Fails the present seed.
  virtual void refuse(std::string_view why) noexcept = 0;
  /// False on a thread that is no part of the simulation.
  virtual bool keep_in_journal(std::string_view log_line) noexcept = 0;
  virtual std::uint64_t draw() noexcept = 0;
  /// In place of the scheduler's, which would outlast a seed.
  virtual Context ending() noexcept = 0;

 protected:
  ~Director() = default;
};

}  // namespace dunlin::detail

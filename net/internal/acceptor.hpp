// What the raw server and the HTTP server have in common: accepting, the handlers' contexts, and the drain.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/semaphore.hpp>
#include <dunlin/core/wait_group.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/net/listener.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <source_location>

#include "core/internal/idle_queue.hpp"
#include "core/internal/log.hpp"
#include "net/internal/grace.hpp"

namespace dunlin::net::detail {

class Acceptor {
 public:
  /// Waiting on a context takes its lock. Connections are spread over many, so that they do not meet at one.
  struct Shard {
    Acceptor* acceptor = nullptr;
    Context handlers;  // has the server's values, and ends when the drain has run out
    Context drain;     // ends when the drain begins
  };

  /// A connection's place in the server, which does not return while any exists.
  class Seat {
   public:
    explicit Seat(const Shard& shard) : shard_(&shard) { acceptor().seated_.add(); }
    Seat(Seat&& other) noexcept : shard_(std::exchange(other.shard_, nullptr)) {}
    Seat& operator=(Seat&&) = delete;
    ~Seat() {
      if (shard_ == nullptr) return;
      if (counts() && acceptor().counts_vacancies_.load(std::memory_order_relaxed)) acceptor().vacancies_.release();
      acceptor().seated_.done();
    }

    /// For another goroutine that takes the connection over. This one goes on keeping the server from returning.
    [[nodiscard]] Seat pass_on() { return Seat(*std::exchange(shard_, &acceptor().passed_on_)); }
    /// Against `max_connections`: until it has been passed on, or moved from.
    [[nodiscard]] bool counts() const noexcept { return shard_ != nullptr && shard_ != &acceptor().passed_on_; }

    [[nodiscard]] Acceptor& acceptor() const noexcept { return *shard_->acceptor; }
    [[nodiscard]] const Shard& shard() const noexcept { return *shard_; }

   private:
    const Shard* shard_;
  };

  using Start = FunctionRef<void(net::Conn, Seat)>;

  struct Limits {
    std::size_t max_connections;
    Duration drain_delay;
    Duration drain_timeout;
  };

  Acceptor(const Context& ctx, const Limits& limits, std::source_location site);

  /// Passes each connection to `start`, which must not park, until the context ends or a successor takes over. Then
  /// closes the listener, and waits for the Seats to go. Returns `Errc::deadline_exceeded` if it had to end the
  /// handlers' contexts for that.
  [[nodiscard]] Result<> run(net::Listener listener, Start start);

  /// The shard that the caller's P has to itself.
  [[nodiscard]] const Shard& local_shard() const noexcept;
  /// Where its goroutines count as started.
  [[nodiscard]] std::source_location site() const noexcept { return site_; }
  /// `allowance` is what is left of a newcomer's grace.
  [[nodiscard]] Duration idle_time_in_drain(Duration allowance) const noexcept;
  [[nodiscard]] IdleQueue& idle_queue() noexcept { return idle_queue_; }
  /// For connections that hibernate while they are in use. They hear of a drain, and are never evicted.
  [[nodiscard]] IdleQueue& busy_queue() noexcept { return busy_queue_; }

 private:
  Result<> accept_until_done(const Context& ctx, net::Listener& listener, Start start);
  Result<net::Conn> accept_for_vacancy(const Context& ctx, net::Listener& listener);
  Result<> make_room(const Context& ctx);
  void seat(net::Conn conn, Start start);
  void begin_drain();
  void cut_off();

  Context ctx_;
  const Limits limits_;
  const std::source_location site_;
  const std::size_t capacity_;
  Semaphore vacancies_;
  std::atomic<bool> counts_vacancies_{true};  // written by `run`, before it seats any connection past the limit
  IdleQueue idle_queue_;
  IdleQueue busy_queue_;
  LogLimit complaints_;
  CancelContext handlers_;
  CancelContext drain_;
  std::array<Shard, 64> shards_;
  Shard passed_on_;  // of the Seats that no longer count
  std::size_t accepted_ = 0;
  bool has_run_low_ = false;  // on descriptors, so that it looks before each accept
  WaitGroup seated_;
};

}  // namespace dunlin::net::detail

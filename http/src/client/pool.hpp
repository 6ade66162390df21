// A client's connections. It has no goroutine of its own, so a Client needs no stopping and may outlive a runtime.
#pragma once

#include <dunlin/core/mutex.hpp>
#include <dunlin/core/semaphore.hpp>
#include <dunlin/http/client.hpp>

#include <deque>
#include <list>
#include <unordered_map>

#include "message/url.hpp"

namespace dunlin::detail {

class ConnectionPool {
  struct Host;

 public:
  /// One of a host's places, and the connection in it. Dropping it closes the connection.
  class Loan {
   public:
    Loan(std::shared_ptr<ConnectionPool> pool, const std::string& origin);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

    /// Waits for a place. Then takes the connection that was used last, if `may_reuse` and it is alive; or else dials.
    Result<> connect(const Context& ctx, const Url& url, bool may_reuse);

    /// Has the destructor keep the connection for another request.
    void keep() noexcept { keep_ = true; }
    [[nodiscard]] bool reused() const noexcept { return reused_; }

    net::Conn conn;

   private:
    std::shared_ptr<ConnectionPool> pool_;
    Host& host_;
    bool has_place_ = false;
    bool reused_ = false;
    bool keep_ = false;
  };

  explicit ConnectionPool(http::ClientOptions client_options);

  void close_idle();

  const http::ClientOptions options;

 private:
  struct Idle {
    Host* host;
    net::Conn conn;
    TimePoint since;
  };
  using IdleList = std::list<Idle>;

  /// A new connection is dialled only when none is idle, so the places bound the idle ones too.
  struct Host {
    Host(std::string_view name, std::size_t most) : origin(name), places(most) {}

    const std::string origin;
    Semaphore places;
    std::size_t loans = 0;                // mutex_
    std::deque<IdleList::iterator> idle;  // mutex_; the oldest first
  };

  Host& join(const std::string& origin);
  void leave(Host& host, std::optional<net::Conn> kept, bool had_place);
  std::optional<net::Conn> take_idle(Host& host);
  void evict(std::size_t most, IdleList& evicted);
  void forget_if_unused(Host& host);

  Mutex mutex_;
  std::unordered_map<std::string, Host> hosts_;  // mutex_
  IdleList idle_;                                // mutex_; the oldest first
};

}  // namespace dunlin::detail

// The server that servers.py has started, and a relay that puts faults between it and the client.
#pragma once

#include <dunlin/http.hpp>
#include <dunlin/postgres.hpp>
#include <dunlin/redis.hpp>

#include <random>

#include "support/go_test.hpp"

namespace test {

inline constexpr int postgres_port = 15432;
inline constexpr int pgbouncer_port = 16432;
inline constexpr int redis_port = 16379;

std::string server_host();
file::Path server_folder();

/// "stop", "kill" or "start". It parks until that has been done.
void order_server(std::string_view order);

std::string conninfo(std::string_view more = "");
std::string redis_url();

/// These two empty the server first.
postgres::Database fresh_database(const Context& ctx, const postgres::DatabaseOptions& options = {},
                                  std::string_view more = "");
redis::Client fresh_redis(const Context& ctx, const redis::ClientOptions& options = {});

std::string sqlstate_of(const Error& error);

/// How many of the server's other processes fit `condition` in pg_stat_activity.
int count_sessions(const Context& ctx, std::string_view condition);

/// Runs `fn` for each number below `count`, each in a goroutine.
void in_parallel(int count, const std::function<void(int)>& fn);

/// It ends within `longest`: for odd numbers by its deadline, and for even ones by a `cancel`.
class RandomEnd {
 public:
  RandomEnd(const Context& parent, int number, Duration longest);

  const CancelContext ctx;

 private:
  Future<> canceller_;
};

class Relay {
 public:
  Relay(const Context& ctx, int port);
  ~Relay() { stop_.cancel(); }

  [[nodiscard]] std::string address() const { return listener_.address().to_string(); }
  [[nodiscard]] std::string conninfo() const;

  /// The next request that has `marker` reaches the server, and its connection is cut when the answer comes.
  void lose_answer_to(std::string marker);
  /// The connections that there are now pass nothing more.
  void silence() { ++silent_below_; }
  /// Later connections are accepted, and pass nothing.
  void silence_for_good() { silent_below_ = std::numeric_limits<int>::max(); }
  [[nodiscard]] int requests() const { return requests_; }

 private:
  void carry(net::Conn client, int port);

  const CancelContext stop_;
  net::Listener listener_;
  Mutex mutex_;
  std::string marker_;  // mutex_
  std::atomic<int> silent_below_ = 0;
  std::atomic<int> requests_ = 0;
  WaitGroup running_;
};

}  // namespace test

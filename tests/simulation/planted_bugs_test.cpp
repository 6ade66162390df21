// Ten known kinds of bug, each in a small service. The simulation must find each, and pass once it is fixed.
#include <dunlin/net/pool.hpp>
#include <dunlin/net/udp.hpp>

#include "simulation/chaos.hpp"

namespace test {
namespace {

using Service = void (*)(const Context& ctx, bool is_fixed);

void require(bool holds, const char* complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

/// A host that calls `handler` for each request. A handler's own exception would only make a 500.
void host_http(std::string_view name, const std::function<Result<http::Response>(http::Request&)>& handler) {
  sim::host(name, [handler](const Context& ctx) { return http::serve(ctx, ":80", handler); });
}

/// Answers each line with the same line, after a while.
void host_lines() {
  sim::host("db", [](const Context& ctx) {
    return net::serve(ctx, ":1", [](const Context& own, net::Conn conn) -> Result<> {
      for (net::Reader lines(conn);;) {
        const std::string line = DUNLIN_TRY(lines.read_line(draining(own)));
        sleep(sim::random(10ms));
        DUNLIN_TRY(conn.write(own, line + "\n"));
      }
    });
  });
}

Result<std::string> ask(const Context& ctx, net::Conn& conn, const std::string& line) {
  DUNLIN_TRY(conn.write(ctx, line + "\n"));
  return net::Reader(conn).read_line(ctx);
}

void lost_update(const Context& ctx, bool is_fixed) {
  Mutex mutex;
  int balance = 0;
  host_http("bank", [&](http::Request&) {
    std::unique_lock lock(mutex);
    const int before = balance;
    if (!is_fixed) lock.unlock(), lock.lock();
    balance = before + 1;
    return http::text("");
  });
  const http::Client client;
  together(4, [&](std::size_t) { must(client.get(ctx, "http://bank/")); });
  require(balance == 4, "a deposit is lost");
}

void lock_order(const Context& ctx, bool is_fixed) {
  std::array<Mutex, 2> accounts;
  host_http("bank", [&](http::Request& req) -> Result<http::Response> {
    const std::size_t first = !is_fixed && req.path() == "/1" ? 1 : 0;
    const std::scoped_lock from(accounts.at(first));
    DUNLIN_TRY(accounts.at(1 - first).lock(req.context()));
    accounts.at(1 - first).unlock();
    return http::text("");
  });
  const http::Client client({.header_timeout = Duration::max()});
  together(4, [&](std::size_t number) { std::ignore = client.get(ctx, fmt::format("http://bank/{}", number % 2)); });
  sim::stop("bank");
}

void missed_cancellation(const Context& ctx, bool is_fixed) {
  host_http("search", [is_fixed](http::Request& req) -> Result<http::Response> {
    const Chan<int> found;
    go([found, own = is_fixed ? req.context() : Context()] {
      sleep(sim::random(10ms));
      std::ignore = found.send(own.with_timeout(30min), 1);
    });
    return http::text(std::to_string(DUNLIN_TRY(found.recv(req.context()))));
  });
  std::ignore = http::Client().get(ctx.with_timeout(10ms), "http://search/");
}

void stale_pooled_connection(const Context& ctx, bool is_fixed) {
  host_lines();
  const net::Pool<net::Conn> pool([](const Context& own, std::string_view) { return net::dial(own, "db:1"); });
  for (int i = 0; i < 3; ++i) {
    auto lease = must(pool.take(ctx));
    bool is_answered = ask(ctx, *lease, "hello").has_value();
    if (!is_answered && is_fixed && lease.was_reused()) {
      lease = must(pool.take_new(ctx));
      is_answered = ask(ctx, *lease, "hello").has_value();
    }
    require(is_answered, "a query fails while the database is up");
    lease.keep();
    if (sim::random(20) == 0) sim::restart("db");
  }
}

void reply_left_on_a_connection(const Context& ctx, bool is_fixed) {
  host_lines();
  const net::Pool<net::Conn> pool([](const Context& own, std::string_view) { return net::dial(own, "db:1"); });
  for (const std::string query : {"ann", "bob"}) {
    auto lease = must(pool.take(ctx));
    const Result<std::string> reply = ask(ctx.with_timeout(11ms), *lease, query);
    require(!reply || *reply == query, "one caller has another's reply");
    if (reply || !is_fixed) lease.keep();
  }
}

void short_read(const Context& ctx, bool is_fixed) {
  host_lines();
  net::Conn conn = must(net::dial(ctx, "db:1"));
  must(conn.write(ctx, "1234\n"));
  std::string reply(5, ' ');
  if (is_fixed) must(net::Reader(conn).read_exact(ctx, reply));
  if (!is_fixed) must(conn.read(ctx, reply));
  require(reply == "1234\n", "half of a reply is taken for the whole");
}

void lost_wake_up(const Context& ctx, bool is_fixed) {
  Mutex mutex;
  Cond changed;
  bool is_ready = false;
  WaitGroup producer;
  producer.go([&] {
    const std::scoped_lock lock(mutex);
    is_ready = true;
    changed.notify_all();
  });
  std::unique_lock lock(mutex);
  if (is_ready) return;
  if (!is_fixed) lock.unlock(), lock.lock();
  std::ignore = changed.wait(ctx, lock);
}

void stale_cache_fill(const Context& ctx, bool is_fixed) {
  std::string stored = "old";
  host_http("store", [&](http::Request& req) {
    if (req.method() == "POST") stored = "new";
    return http::text(stored);
  });
  const http::Client client;
  std::optional<std::string> cached;
  int writes = 0;
  together(2, [&](std::size_t number) {
    if (number == 0) {
      must(client.post(ctx, "http://store/", "text/plain", ""));
      cached.reset();
      ++writes;
      return;
    }
    const int writes_before = writes;
    const std::string value = must(client.get(ctx, "http://store/")).body;
    if (!is_fixed || writes == writes_before) cached = value;
  });
  require(cached != "old", "the cache keeps an overwritten value");
}

void reply_before_the_write(const Context& ctx, bool is_fixed) {
  const auto is_on_disk = std::make_shared<bool>();
  sim::host("log", [=](const Context& own) {
    WaitGroup writers;
    const auto write = [&] { *is_on_disk |= sleep(own, 2ms).has_value(); };
    return http::serve(own, ":80", [&](http::Request&) {
      is_fixed ? write() : writers.go(write);
      return http::text("");
    });
  });
  must(http::Client().post(ctx, "http://log/", "text/plain", ""));
  sleep(sim::random(50ms));
  sim::crash("log");
  require(*is_on_disk, "an acknowledged write is lost");
}

void updates_out_of_order(const Context& ctx, bool is_fixed) {
  char version = '0';
  sim::host("replica", [&](const Context& own) -> Result<> {
    net::PacketConn conn = DUNLIN_TRY(net::listen_udp(own, ":1"));
    for (std::array<char, 1> room{};;) {
      DUNLIN_TRY(conn.read(own, room));
      version = is_fixed ? std::max(version, room[0]) : room[0];
    }
  });
  net::PacketConn conn = must(net::dial_udp(ctx, "replica:1"));
  must(conn.write(ctx, "1"));
  sleep(700us);
  must(conn.write(ctx, "2"));
  sim::settle();
  require(version == '2', "an old update overwrites a new one");
}

struct PlantedBug {
  const char* name;
  Service service;
  const char* symptom;

  friend std::ostream& operator<<(std::ostream& out, const PlantedBug& bug) { return out << bug.name; }
};

class Planted : public testing::TestWithParam<PlantedBug> {};

TEST_P(Planted, IsFoundWithinAThousandSeedsAndIsGoneOnceFixed) {
  const auto run = [&](bool is_fixed) {
    return simulate({.seeds = 1000}, [&](const Context& ctx) { GetParam().service(ctx, is_fixed); });
  };
  const Result<SimulationReport> buggy = run(false);
  ASSERT_THAT(message_of(buggy), HasSubstr(GetParam().symptom));
  fmt::print("{} is found by seed {}\n", GetParam().name, buggy.error().find_detail<FailedSeed>()->seed);
  EXPECT_OK(run(true));
}

INSTANTIATE_TEST_SUITE_P(
    Bug, Planted,
    testing::Values(PlantedBug{"LostUpdate", lost_update, "a deposit is lost"},
                    PlantedBug{"LockOrder", lock_order, "deadlock"},
                    PlantedBug{"MissedCancellation", missed_cancellation, "leaked goroutines"},
                    PlantedBug{"StalePooledConnection", stale_pooled_connection, "a query fails"},
                    PlantedBug{"ReplyLeftOnAConnection", reply_left_on_a_connection, "another's reply"},
                    PlantedBug{"ShortRead", short_read, "half of a reply"},
                    PlantedBug{"LostWakeUp", lost_wake_up, "deadlock"},
                    PlantedBug{"StaleCacheFill", stale_cache_fill, "overwritten value"},
                    PlantedBug{"ReplyBeforeTheWrite", reply_before_the_write, "acknowledged write"},
                    PlantedBug{"UpdatesOutOfOrder", updates_out_of_order, "an old update"}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace test

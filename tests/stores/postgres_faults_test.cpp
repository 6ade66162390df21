// Cancellations, and servers that die or go silent.
#include <set>

#include "stores/support.hpp"

namespace test::faults {

using postgres::Code;
using postgres::Transaction;

void await_sleepers(const Context& ctx, int count) {
  wait_until([&] { return count_sessions(ctx, "wait_event = 'PgSleep'") == count; });
}

std::size_t count_threads() {
  return static_cast<std::size_t>(std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")));
}

/// Each call must return its own rows, and must have taken effect if and only if it succeeded.
void cancel_at_random(const Context& ctx, const postgres::Database& db, int wanted) {
  must(db.exec_script(ctx, "CREATE TABLE done (n int)"));
  const char* insert = "INSERT INTO done SELECT $1 FROM pg_sleep($2) RETURNING n";
  const auto call = [&](const Context& until, int n) -> Result<int> {
    const double pause = n % 64 < 4 ? 0.02 : 0;
    int got = -1;
    if (n / 2 % 4 == 0) return db.query_one<int>(until, insert, n, pause);
    if (n / 2 % 4 == 1)
      return db.transaction(until, [&](Transaction& tx) { return tx.query_one<int>(until, insert, n, pause); });
    if (n / 2 % 4 == 2) DUNLIN_TRY(db.run(until, postgres::Batch().query_one(got, insert, n, pause).exec("SELECT 1")));
    if (n / 2 % 4 == 3) got = DUNLIN_TRY(db.copy_rows(until, "done", {"n"}, std::array{n})) == 1 ? n : -1;
    return got;
  };
  std::atomic<int> next = 0;
  std::atomic<int> cancelled = 0;
  Mutex mutex;
  std::multiset<int> succeeded;
  std::set<int> unknown;
  in_parallel(4, [&](int) {
    // It follows the machine's speed, so that most calls are cancelled, and at every stage.
    for (Duration longest = 1ms; cancelled < wanted;) {
      const int n = next++;
      const RandomEnd end(ctx, n, longest);
      const Result<int> got = call(end.ctx, n);
      longest = got ? longest * 97 / 100 : longest * 101 / 100 + 1us;
      // The connection that has just been given back is the next to be lent.
      ASSERT_EQ(must(db.query_one<int>(ctx, "SELECT $1 WHERE pg_current_xact_id_if_assigned() IS NULL", -n)), -n);
      const std::scoped_lock lock(mutex);
      if (got) {
        ASSERT_EQ(*got, n);
        succeeded.insert(n);
      } else if (++cancelled; postgres::outcome_is_unknown(got.error())) {
        unknown.insert(n);
      } else {
        ASSERT_EQ(error_of(got), error_of(end.ctx.check()));
      }
    }
  });
  wait_until([&] { return count_sessions(ctx, "state != 'idle'") == 0; });
  std::multiset<int> stored;
  for (const int n : must(db.query<int>(ctx, "SELECT n FROM done"))) {
    if (unknown.erase(n) == 0) stored.insert(n);
  }
  EXPECT_TRUE(stored == succeeded) << stored.size() << " are stored, and " << succeeded.size() << " succeeded";
  EXPECT_GT(succeeded.size(), 0);
}

GO_TEST(PostgresCancel, TenThousandAtRandomMomentsLoseAndRepeatNothing) {
  cancel_at_random(ctx, fresh_database(ctx, {.max_connections = 3}), scaled(10'000));
}

GO_TEST(PostgresPipelined, CancellationsHitNoOtherCaller) {
  cancel_at_random(ctx, fresh_database(ctx, {.max_connections = 1}).pipelined(), scaled(3000));
}

GO_TEST(PostgresPipelined, StatementsGoTogetherAndFailAlone, .procs = 1) {
  const postgres::Database direct = fresh_database(ctx);
  must(direct.exec_script(
      ctx,
      "CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE items (n int UNIQUE DEFERRABLE INITIALLY DEFERRED, name text)"));
  const Relay relay(ctx, postgres_port);
  const postgres::Database db = must(postgres::connect(ctx, relay.conninfo(), {.max_connections = 1})).pipelined();
  const auto add = [&](int n) {
    return db.query_one<std::tuple<int, std::string, std::string>>(
        ctx, "INSERT INTO items VALUES ($1, 'a') RETURNING *, 'ok'::mood", n);
  };
  must(add(0));
  const int before = relay.requests();
  in_parallel(200, [&](int n) { EXPECT_EQ(add(n % 2 * n).has_value(), n % 2 != 0); });
  EXPECT_LT(relay.requests() - before, 100);

  must(direct.exec_script(ctx, "ALTER TABLE items ALTER name TYPE varchar(9)"));
  in_parallel(40, [&](int n) {
    EXPECT_EQ(must(add(1000 + n)), std::tuple(1000 + n, "a", "ok"));
    EXPECT_EQ(sqlstate_of(db.exec(ctx, "SELECT nonsense").error()), "42703");
    EXPECT_TRUE(db.exec(ctx, "SELECT $1::text", std::string(1, '\0')).error() == Code::invalid_data);
    EXPECT_FALSE(n == 7 && db.exec(ctx, "BEGIN"));
  });
  EXPECT_EQ(must(direct.query_one<int>(ctx, "SELECT count(*) FROM items")), 141);
  in_parallel(
      3, [&](int) { EXPECT_FAILS(db.exec(ctx.with_timeout(20ms), "SELECT pg_sleep(600)"), Errc::deadline_exceeded); });
  await_sleepers(ctx, 0);
}

GO_TEST(PostgresCancel, StopsTheStatementOnTheServer) {
  const postgres::Database db = fresh_database(ctx, {.max_connections = 1});
  Future<std::uint64_t> sleeper =
      async(ctx, [&](const Context& until) { return db.exec(until, "SELECT pg_sleep(600)"); });
  await_sleepers(ctx, 1);
  EXPECT_FAILS(db.exec(ctx.with_timeout(1ms), "SELECT 1"), Errc::deadline_exceeded);
  sleeper.cancel();
  EXPECT_FAILS(sleeper.wait(), Errc::canceled);
  await_sleepers(ctx, 0);
  EXPECT_EQ(sqlstate_of(db.exec_script(ctx, "SET statement_timeout = 1; SELECT pg_sleep(600)").error()), "57014");
}

GO_TEST(PostgresPool, TenThousandWaitersHoldNoThread) {
  const postgres::Database db = fresh_database(ctx);
  const postgres::Database holder = must(postgres::connect(ctx, conninfo()));
  const std::size_t before = count_threads();
  constexpr int waiters = scaled(10'000);
  std::atomic<int> begun = 0;
  WaitGroup all;
  must(holder.transaction(ctx, [&](Transaction& tx) -> Result<> {
    DUNLIN_TRY(tx.exec(ctx, "SELECT pg_advisory_xact_lock(1)"));
    for (int n = 0; n < waiters; ++n) {
      all.go([&, n] {
        ++begun;
        EXPECT_EQ(must(db.query_one<int>(ctx, "SELECT $1 FROM pg_advisory_xact_lock_shared(1)", n)), n);
      });
    }
    wait_until([&] { return begun == waiters && count_sessions(ctx, "wait_event = 'advisory'") == 16; });
    wait_until([&] { return count_threads() <= before; });  // those that connected go
    return {};
  }));
}

GO_TEST(PostgresFaults, AKillInMidQueryTransactionAndCopyCommitsNothing) {
  const postgres::Database db = fresh_database(ctx, {.reconnect_timeout = 1min});
  must(db.exec_script(ctx, "CREATE TABLE items (n int); INSERT INTO items VALUES (0)"));
  const CancelContext killed = ctx.with_cancel();
  std::atomic<int> runs = 0;
  std::atomic<int> waiting = 0;
  const auto await_kill = [&] { ++waiting, killed.wait(); };
  auto query = async(ctx, [&] { return db.exec(ctx, "INSERT INTO items SELECT 1 FROM pg_sleep(600)"); });
  auto transaction = async(ctx, [&] {
    return db.transaction(ctx, [&](Transaction& tx) {
      ++runs;
      must(tx.exec(ctx, "INSERT INTO items VALUES (2)"));
      await_kill();
      return tx.exec(ctx, "INSERT INTO items VALUES (3)");
    });
  });
  auto copy_in = async(ctx, [&] {
    return db.copy_in(ctx, "COPY items FROM STDIN", [&](postgres::CopyWriter& out) -> Result<> {
      for (int n = 0;; ++n) {
        if (n == 100'000) await_kill();
        DUNLIN_TRY(out.write(ctx, "4\n"));
      }
    });
  });
  struct Reader {
    Result<> write(const Context& /*ctx*/, std::string_view /*bytes*/) { return once.call(pause), Result<>(); }
    std::function<void()> pause;
    Once once = {};
  };
  auto copy_out = async(
      ctx, [&] { return db.copy_out(ctx, "COPY (SELECT generate_series(1, 1e12)) TO STDOUT", Reader{await_kill}); });
  auto rows = async(ctx, [&] {
    return db.for_each<int>(ctx, "SELECT generate_series(1, 2000000000)",
                            [&](int n) { n == 1 ? await_kill() : void(); });
  });
  await_sleepers(ctx, 1);
  wait_until([&] { return waiting == 4; });
  order_server("kill");
  killed.cancel();

  EXPECT_TRUE(query.wait().error() == Code::outcome_unknown);
  EXPECT_TRUE(transaction.wait().error() == Code::unavailable);
  EXPECT_TRUE(copy_in.wait().error() == Code::unavailable);
  EXPECT_FALSE(copy_out.wait());
  EXPECT_FALSE(rows.wait());
  auto later = async(ctx, [&] { return db.query<int>(ctx, "SELECT n FROM items"); });
  order_server("start");
  EXPECT_THAT(must(later.wait()), ElementsAre(0));
  EXPECT_EQ(runs, 1);
}

GO_TEST(PostgresFaults, RestartsUnderLoadLoseAndRepeatNothing) {
  const postgres::Database db = fresh_database(ctx, {.reconnect_timeout = 1min});
  must(db.exec_script(ctx, "CREATE TABLE items (n int)"));
  const postgres::Database pipelined = db.pipelined();
  std::atomic<int> next = 0;
  std::atomic<bool> is_over = false;
  Mutex mutex;
  std::map<int, Result<std::uint64_t>> outcomes;
  in_parallel(9, [&](int worker) {
    if (worker == 0) {
      const Defer end([&] { is_over = true; });
      for (const char* order : {"stop", "kill", "start"}) {
        wait_until([&, enough = next + 200] { return next > enough; });
        order_server(order);
        order_server("start");
      }
    }
    while (!is_over) {
      const int n = next++;
      const auto add = [&](const postgres::Session& in) { return in.exec(ctx, "INSERT INTO items VALUES ($1)", n); };
      Result<std::uint64_t> outcome = n % 3 == 0 ? db.transaction(ctx, add) : add(n % 3 == 1 ? db : pipelined);
      const std::scoped_lock lock(mutex);
      outcomes[n] = std::move(outcome);
    }
  });
  const std::vector<int> rows = must(db.query<int>(ctx, "SELECT n FROM items"));
  const std::multiset<int> stored(rows.begin(), rows.end());
  for (const auto& [n, outcome] : outcomes) {
    if (!outcome && outcome.error() == Code::outcome_unknown) {
      EXPECT_LE(stored.count(n), 1);
    } else {
      EXPECT_EQ(stored.count(n), outcome ? 1 : 0) << message_of(outcome);
    }
  }
}

GO_TEST(PostgresFaults, ALostCommitSaysSoAndIsNotRepeated) {
  const postgres::Database direct = fresh_database(ctx);
  must(direct.exec_script(ctx, "CREATE TABLE items (n int)"));
  Relay relay(ctx, postgres_port);
  const postgres::Database db = must(postgres::connect(ctx, relay.conninfo()));
  const auto add = [&](const postgres::Session& in) { return in.exec(ctx, "INSERT INTO items VALUES (1)"); };
  relay.lose_answer_to("COMMIT");
  const Error error = db.transaction(ctx, add).error();
  EXPECT_TRUE(error == Code::outcome_unknown);
  EXPECT_THAT(error.message(), HasSubstr("may or may not have committed"));
  relay.lose_answer_to("INSERT");
  EXPECT_TRUE(add(db).error() == Code::outcome_unknown);
  wait_until([&] { return count_sessions(ctx, "state != 'idle'") == 0; });
  EXPECT_EQ(must(direct.query_one<int>(ctx, "SELECT count(*) FROM items")), 2);
}

GO_TEST(PostgresFaults, ACommitThatNoStandbyHasConfirmedIsNotASuccess) {
  const postgres::Database db = fresh_database(ctx);
  must(db.exec_script(ctx, "CREATE TABLE items (n int)"));
  const auto require_standby = [&](std::string_view name) {
    must(db.exec_script(ctx, fmt::format("ALTER SYSTEM SET synchronous_standby_names = '{}'", name)));
    order_server("stop");
    order_server("start");
  };
  require_standby("absent");
  const Defer restore([&] { require_standby(""); });
  // The server may not have read the setting when the first commits come.
  wait_until([&] {
    return !db.exec(ctx.with_timeout(100ms), "INSERT INTO items VALUES (1)") &&
           must(db.query_one<int>(ctx, "SELECT count(*) FROM items")) > 0;
  });
  auto commit = async(ctx, [&](const Context& until) {
    return db.transaction(until, [&](Transaction& tx) { return tx.exec(until, "INSERT INTO items VALUES (2)"); });
  });
  wait_until([&] { return count_sessions(ctx, "wait_event = 'SyncRep' AND query = 'COMMIT'") == 1; });
  commit.cancel();
  EXPECT_TRUE(commit.wait().error() == Code::outcome_unknown);
}

GO_TEST(PostgresFaults, IdleConnectionsThatHaveDiedFailNoCall) {
  const postgres::Database db = fresh_database(ctx, {.reconnect_timeout = 0s});
  in_parallel(5, [&](int) { must(db.exec(ctx, "SELECT pg_sleep(0.01)")); });
  order_server("stop");
  const Error down = db.exec(ctx, "SELECT 1").error();
  EXPECT_TRUE(down == Code::unavailable && down == Errc::full);
  EXPECT_THAT(down.message(), HasSubstr("refused"));
  order_server("start");
  in_parallel(5, [&](int) { must(db.exec(ctx, "SELECT pg_sleep(0.01)")); });
  order_server("kill");
  order_server("start");
  in_parallel(5, [&](int) { must(db.exec(ctx, "SELECT 1")); });
}

GO_TEST(PostgresFaults, ItFailsOverPastASilentHostEvenWithShortDeadlines) {
  fresh_database(ctx);
  Relay relay(ctx, postgres_port);
  const std::string port = relay.address().substr(relay.address().find(':') + 1);
  const std::string hosts =
      fmt::format("host=127.0.0.1,{} port={},{} connect_timeout=2", server_host(), port, postgres_port);
  const postgres::Database db = must(postgres::connect(ctx, conninfo(hosts), {.max_connections = 3}));
  in_parallel(3, [&](int) { must(db.exec(ctx, "SELECT pg_sleep(0.01)")); });
  relay.silence_for_good();
  const Error first = db.exec(ctx.with_timeout(50ms), "SELECT 1").error();
  EXPECT_EQ(first, Errc::deadline_exceeded);
  EXPECT_TRUE(postgres::outcome_is_unknown(first));
  wait_until([&] { return db.exec(ctx.with_timeout(50ms), "SELECT 1").has_value(); });
  in_parallel(3, [&](int) { must(db.exec(ctx, "SELECT pg_sleep(0.1)")); });
}

GO_TEST(Pooler, StatementsAndTransactionsWorkWhicheverProcessServesThem) {
  const postgres::Database db = fresh_database(ctx, {}, fmt::format("port={} dbname=by_transaction", pgbouncer_port));
  EXPECT_EQ(
      must(db.migrate(ctx, {{1, "items", "CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE items (n int, data bytea)"}})),
      1);
  in_parallel(12, [&](int worker) {
    for (int n = worker * 20; n < worker * 20 + 20; ++n) {
      const auto add = [&](const postgres::Session& in) {
        return in.query_one<int>(ctx, "INSERT INTO items VALUES ($1, $2) RETURNING n", n, "\\");
      };
      EXPECT_EQ(must(n % 2 == 0 ? add(db) : db.transaction(ctx, add)), n);
      must(db.for_each<std::string>(ctx, "SELECT 'ok'::mood", [](const std::string& mood) { EXPECT_EQ(mood, "ok"); }));
    }
  });
  EXPECT_EQ(must(db.query_one<int>(ctx, "SELECT count(DISTINCT n) FROM items")), 240);
  EXPECT_THAT(message_of(db.listen(ctx, {"news"})), HasSubstr("session pooling"));
}

GO_TEST(Pooler, CancellationsHitNoOtherCaller) {
  cancel_at_random(ctx, fresh_database(ctx, {}, fmt::format("port={} dbname=by_transaction", pgbouncer_port)),
                   scaled(1000));
}

GO_TEST(Pooler, ListenWorksWithSessionPooling) {
  const postgres::Database db = fresh_database(ctx, {}, fmt::format("port={} dbname=by_session", pgbouncer_port));
  const net::Inbox inbox = must(db.listen(ctx, {"news"}));
  must(db.exec(ctx, "NOTIFY news, 'hello'"));
  EXPECT_EQ(must(inbox.recv(ctx)).payload, "hello");
}

}  // namespace test::faults

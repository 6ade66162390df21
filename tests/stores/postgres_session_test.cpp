// Errors, prepared statements, transactions, batches, COPY and large results.
#include <fstream>

#include "stores/support.hpp"

namespace test::session {

using postgres::Code;
using postgres::Transaction;

postgres::Database with_items(const Context& ctx, const postgres::DatabaseOptions& options = {.max_connections = 1}) {
  postgres::Database db = fresh_database(ctx, options);
  must(db.exec_script(ctx, "CREATE TABLE items (n int CONSTRAINT one_each UNIQUE CHECK (n >= 0))"));
  return db;
}

std::vector<int> items(const Context& ctx, const postgres::Session& db) {
  return must(db.query<int>(ctx, "SELECT n FROM items ORDER BY n"));
}

Result<> add(const Context& ctx, const postgres::Session& db, int n) {
  DUNLIN_TRY(db.exec(ctx, "INSERT INTO items VALUES ($1)", n));
  return {};
}

int backend(const Context& ctx, const postgres::Session& db) {
  return must(db.query_one<int>(ctx, "SELECT pg_backend_pid()"));
}

long resident_bytes() {
  long size = 0;
  long pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

GO_TEST(PostgresErrors, CarryTheStateTheConstraintAndTheMessage) {
  const postgres::Database db = with_items(ctx);
  must(add(ctx, db, 1));
  const Error error = add(ctx, db, 1).error();
  EXPECT_TRUE(error == Code::unique_violation);
  EXPECT_EQ(sqlstate_of(error), "23505");
  EXPECT_EQ(error.find_detail<postgres::ServerError>()->constraint, "one_each");
  EXPECT_THAT(error.message(), HasSubstr("duplicate key"));
  EXPECT_TRUE(add(ctx, db, -1).error() == Code::constraint_violation);
  EXPECT_THAT(db.exec(ctx, "ALTER ROLE x PASSWORD 'hunter2' nonsense").error().explain(), Not(HasSubstr("hunter2")));
}

GO_TEST(PostgresErrors, AFailureAtTheCommitIsNotASuccess) {
  const postgres::Database db = fresh_database(ctx, {.max_connections = 1});
  must(db.exec_script(ctx, "CREATE TABLE items (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)"));
  const int first = backend(ctx, db);
  for (int run = 0; run < 2; ++run) {
    EXPECT_TRUE(db.query<int>(ctx, "INSERT INTO items VALUES (1), (1) RETURNING n").error() == Code::unique_violation);
  }
  const auto twice = [&](Transaction& tx) { return tx.exec(ctx, "INSERT INTO items VALUES (1), (1)"); };
  EXPECT_TRUE(db.transaction(ctx, twice).error() == Code::unique_violation);
  EXPECT_EQ(backend(ctx, db), first);
}

GO_TEST(PostgresErrors, NeverShowAPassword) {
  const postgres::Database db = fresh_database(ctx);
  must(db.exec_script(ctx, "DROP ROLE IF EXISTS guest; CREATE ROLE guest LOGIN PASSWORD 'right/@'"));
  const std::string place = fmt::format("{}:{}/postgres", server_host(), postgres_port);
  for (const std::string& text :
       {"postgresql://guest:sesame@" + place, "postgresql://guest:ses%zzame@" + place,
        "postgresql://guest:x@sesame@" + place, "postgresql://guest:sesame/x@" + place,
        "postgresql://guest:1/sesame@" + place, "postgre://guest:sesame@" + place,
        std::string("postgresql://guest:sesame@[::1"), std::string("postgresql://guest:sesame"),
        conninfo("password=open sesame"), conninfo("password=open sesame=1"), conninfo("password='sesame"),
        conninfo("user= password=sesame"), "postgresql://" + place + "&password=sesame"}) {
    const Result<postgres::Database> refused = postgres::connect(ctx, text);
    ASSERT_FALSE(refused) << text;
    EXPECT_THAT(refused.error().explain(), Not(testing::ContainsRegex("ses.*ame")));
  }
  EXPECT_THAT(message_of(postgres::connect(ctx, conninfo("user=guest password=x"))),
              HasSubstr("password authentication failed"));

  const std::string url = fmt::format(" postgresql://guest:right%2F%40@{}?sslmode=verify-full&sslrootcert={}\n", place,
                                      (server_folder() / "cert.pem").string());
  const postgres::Database guest = must(postgres::connect(ctx, url));
  EXPECT_TRUE(must(guest.query_one<bool>(ctx, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")));
  const std::string large(3 << 20, 'x');
  EXPECT_TRUE(must(guest.query_one<std::string>(ctx, "SELECT $1", large)) == large);
  EXPECT_FAILS(guest.exec(ctx.with_timeout(10ms), "SELECT pg_sleep(600)"), Errc::deadline_exceeded);
  wait_until([&] { return count_sessions(ctx, "wait_event = 'PgSleep'") == 0; });
}

GO_TEST(PostgresPrepared, AreKeptUpToTheirLimit) {
  const postgres::Database db = fresh_database(ctx, {.max_connections = 1, .max_prepared = 8});
  for (int run = 0; run < 3; ++run) EXPECT_EQ(must(db.query_one<int>(ctx, "SELECT $1 + 1", run)), run + 1);
  const char* uses =
      "SELECT generic_plans + custom_plans FROM pg_prepared_statements WHERE statement = 'SELECT $1 + 1'";
  EXPECT_EQ(must(db.query_one<int>(ctx, uses)), 3);
  for (int n = 0; n < 100; ++n) {
    EXPECT_LE(must(db.query_one<int>(ctx, fmt::format("SELECT count(*) FROM pg_prepared_statements -- {}", n))), 8);
  }
}

GO_TEST(PostgresPrepared, SurviveAChangedSchema) {
  using Rows = std::vector<std::string>;
  const postgres::Database db = fresh_database(ctx, {.max_connections = 1});
  const postgres::Database other = must(postgres::connect(ctx, conninfo()));
  struct Case {
    const char* change;
    const char* key;
  };
  for (const Case each :
       {Case{"ALTER TABLE t ALTER name TYPE varchar(9)", "1"}, Case{"ALTER TABLE t ALTER id TYPE text", "1"},
        Case{"ALTER TABLE t ALTER id TYPE text; UPDATE t SET id = 'x'", "x"}, Case{nullptr, "1"}}) {
    for (const std::size_t attempts : {0U, 1U, 2U, 3U}) {
      must(db.exec_script(ctx, "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT 1 AS id, 'a' AS name, 0 AS runs"));
      const auto read = [&](const postgres::Session& in, const char* key) {
        return in.query<std::string>(ctx, "UPDATE t SET runs = runs + 1 WHERE id = $1 RETURNING name", key);
      };
      EXPECT_EQ(must(read(db, "1")), Rows{"a"});
      must(each.change != nullptr ? other.exec_script(ctx, each.change) : db.exec_script(ctx, "DEALLOCATE ALL"));
      const auto in_transaction = [&](Transaction& tx) -> Result<Rows> {
        if (attempts < 3) return read(tx, each.key);
        return tx.savepoint(ctx, [&] { return read(tx, each.key); }).value_or(Rows());
      };
      EXPECT_EQ(must(attempts == 0 ? read(db, each.key) : db.transaction(ctx, {.attempts = attempts}, in_transaction)),
                Rows{"a"});
      EXPECT_EQ(must(other.query_one<int>(ctx, "SELECT runs FROM t")), 2);
    }
  }
}

GO_TEST(PostgresPrepared, LoseNothingToTheOldTypeOfAColumn) {
  const postgres::Database db = fresh_database(ctx, {.max_connections = 1}, "options=-cTimeZone=Asia/Tokyo");
  const auto expect_whole = [&]<class T>(std::string_view before, std::string_view after, const T& value) {
    must(db.exec_script(ctx, fmt::format("DROP TABLE IF EXISTS t; CREATE TABLE t (value {})", before)));
    const std::string insert = fmt::format("INSERT INTO t VALUES ($1) -- {}", before);
    must(db.exec(ctx, insert, value));
    must(db.exec_script(ctx, fmt::format("DELETE FROM t; ALTER TABLE t ALTER value TYPE {}", after)));
    must(db.exec(ctx, insert, value));
    EXPECT_TRUE(must(db.query_one<T>(ctx, "SELECT value FROM t")) == value) << before;
  };
  const std::chrono::sys_seconds moment(1'800'000'000s);
  expect_whole("real", "float8", 0.123456789012);
  expect_whole("float8", "numeric", postgres::Numeric{"0.12345678901234567890"});
  expect_whole("date", "timestamptz", moment);
  expect_whole("timestamp", "timestamptz", moment);
  expect_whole("int", "text", std::string("01234"));
  expect_whole("char(9)", "text", std::string("end  "));
}

GO_TEST(PostgresPrepared, CompareByTheNewTypeOfAColumn) {
  const postgres::Database db = fresh_database(ctx, {.max_connections = 1});
  must(db.exec_script(ctx, R"(CREATE EXTENSION IF NOT EXISTS citext; CREATE TABLE t AS SELECT 'Ann'::text AS name;
      CREATE FUNCTION unseen() RETURNS void LANGUAGE sql AS 'ALTER TABLE t ALTER name TYPE citext')"));
  const auto matches = [&] { return must(db.query_one<int>(ctx, "SELECT count(*) FROM t WHERE name = $1", "ANN")); };
  EXPECT_EQ(matches(), 0);
  must(db.exec_script(ctx, "ALTER TABLE t ALTER name TYPE citext"));
  EXPECT_EQ(matches(), 1);

  must(db.exec_script(ctx, "ALTER TABLE t ALTER name TYPE text"));
  EXPECT_EQ(matches(), 0);
  must(db.exec_script(ctx, "SELECT unseen()"));
  wait_until([&] { return matches() == 1; });
}

GO_TEST(PostgresPrepared, AStatementThatFailsAsItRunsIsNotRepeated) {
  const postgres::Database db = fresh_database(ctx, {.max_connections = 1});
  must(db.exec_script(ctx, R"(CREATE SEQUENCE runs;
    CREATE FUNCTION bad(x text) RETURNS int LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'SELECT $1::int' USING x; RETURN 1; END $$)"));
  for (int run = 0; run < 2; ++run) {
    EXPECT_FALSE(db.exec(ctx, "SELECT nextval('runs') / $1", 0));
    EXPECT_FALSE(db.exec(ctx, "SELECT bad(nextval('runs') || $1)", "x"));
  }
  EXPECT_EQ(must(db.query_one<int>(ctx, "SELECT last_value FROM runs")), 4);
}

GO_TEST(PostgresPrepared, ABadValueRepeatsNoCommitAndNoFunction) {
  const postgres::Database db = fresh_database(ctx, {.max_connections = 1});
  must(db.exec_script(ctx, "CREATE TABLE items (n int)"));
  const auto prepare = [&] { must(db.exec(ctx, "SELECT $1::uuid", postgres::Uuid())); };
  prepare();
  postgres::Batch batch;
  batch.exec("BEGIN").exec("INSERT INTO items VALUES (1)").exec("COMMIT").exec("SELECT $1::uuid", "bad");
  EXPECT_TRUE(db.run(ctx, batch).error() == Code::invalid_data);
  EXPECT_THAT(items(ctx, db), ElementsAre(1));
  prepare();
  int runs = 0;
  EXPECT_FALSE(db.transaction(ctx, [&](Transaction& tx) { return ++runs, tx.exec(ctx, "SELECT $1::uuid", "bad"); }));
  EXPECT_EQ(runs, 1);
}

GO_TEST(PostgresPool, NoCallerGetsAnothersSettings) {
  const postgres::Database db = fresh_database(ctx, {.max_connections = 1}, "options=-cwork_mem=7MB");
  must(db.transaction(
      ctx, [&](Transaction& tx) { return tx.exec_script(ctx, "SET work_mem = '9MB'; SET ROLE pg_monitor"); }));
  must(db.exec(ctx, "LISTEN news"));
  EXPECT_EQ(must(db.query_one<std::string>(
                ctx, "SELECT concat(current_setting('work_mem'), current_user, (SELECT pg_listening_channels()))")),
            "7MBshortener");
}

GO_TEST(PostgresTransaction, CommitsOnlyIfItsFunctionSucceeds) {
  const postgres::Database db = with_items(ctx);
  const int first = backend(ctx, db);
  const auto add_and = [&](const Context& until, int n, const std::function<Result<>(Transaction&)>& then) {
    return db.transaction(until, [&](Transaction& tx) -> Result<int> {
      DUNLIN_TRY(add(ctx, tx, n));
      DUNLIN_TRY(then(tx));
      return n;
    });
  };
  EXPECT_EQ(must(add_and(ctx, 1, [](Transaction&) { return Result<>(); })), 1);
  EXPECT_FAILS(add_and(ctx, 2, [](Transaction&) { return fail(Errc::empty); }), Errc::empty);
  EXPECT_THROW(std::ignore = add_and(ctx, 3, [](Transaction&) -> Result<> { throw std::range_error("x"); }),
               std::range_error);
  const CancelContext cancelled = ctx.with_cancel();
  EXPECT_FAILS(add_and(cancelled, 4, [&](Transaction&) { return cancelled.cancel(), Result<>(); }), Errc::canceled);
  const Result<int> swallowed =
      add_and(ctx, 5, [&](Transaction& tx) { return std::ignore = add(ctx, tx, 1), Result<>(); });
  EXPECT_TRUE(swallowed.error() == Code::unique_violation);
  const Result<int> ended =
      add_and(ctx, 6, [&](Transaction& tx) { return std::ignore = tx.exec(ctx, "ROLLBACK"), add(ctx, tx, 7); });
  EXPECT_THAT(message_of(ended), HasSubstr("has ended the transaction"));
  EXPECT_EQ(backend(ctx, db), first);

  EXPECT_THAT(message_of(db.exec_script(ctx, "BEGIN; INSERT INTO items VALUES (8)")), HasSubstr("left open"));
  EXPECT_EQ(
      sqlstate_of(db.transaction(ctx, {.read_only = true}, [&](Transaction& tx) { return add(ctx, tx, 9); }).error()),
      "25006");
  EXPECT_THAT(items(ctx, db), ElementsAre(1));
}

GO_TEST(PostgresTransaction, ASavepointUndoesOnlyItsOwn) {
  const postgres::Database db = with_items(ctx);
  must(db.transaction(ctx, [&](Transaction& tx) -> Result<> {
    DUNLIN_TRY(add(ctx, tx, 1));
    DUNLIN_TRY(tx.savepoint(ctx, [&]() -> Result<> {
      DUNLIN_TRY(add(ctx, tx, 2));
      EXPECT_FALSE(tx.savepoint(ctx, [&] { return must(add(ctx, tx, 3)), add(ctx, tx, 1); }));
      EXPECT_FALSE(tx.savepoint(ctx, [&] { return std::ignore = add(ctx, tx, 1), Result<>(); }));
      EXPECT_FAILS(tx.savepoint(ctx, [&] { return tx.exec(ctx.with_timeout(5ms), "SELECT pg_sleep(600)"); }),
                   Errc::deadline_exceeded);
      return add(ctx, tx, 4);
    }));
    const auto panic = [&]() -> Result<> { throw std::range_error(message_of(add(ctx, tx, 5))); };
    EXPECT_THROW(std::ignore = tx.savepoint(ctx, panic), std::range_error);
    in_parallel(3, [&](int n) { must(add(ctx, tx, 6 + n)); });
    return {};
  }));
  EXPECT_THAT(items(ctx, db), ElementsAre(1, 2, 4, 6, 7, 8));
}

GO_TEST(PostgresTransaction, AConflictIsRunAgain) {
  const postgres::Database db = with_items(ctx, {});
  for (const std::size_t attempts : {1U, 2U}) {
    std::size_t runs = 0;
    const Result<> outcome =
        db.transaction(ctx, {postgres::Isolation::repeatable_read, false, attempts}, [&](Transaction& tx) -> Result<> {
          if (++runs == 1) must(db.exec_script(ctx, "DELETE FROM items; INSERT INTO items VALUES (0)"));
          items(ctx, tx);
          if (runs == 1) must(db.exec(ctx, "UPDATE items SET n = n + 10"));
          if (!tx.exec(ctx, "UPDATE items SET n = n + 1")) return fail(Errc::empty, "an error of the program's own");
          return {};
        });
    EXPECT_EQ(runs, attempts);
    EXPECT_EQ(outcome.has_value(), attempts == 2);
  }
  EXPECT_THAT(items(ctx, db), ElementsAre(11));

  in_parallel(8, [&](int) {
    for (int run = 0; run < 10; ++run) {
      must(db.transaction(ctx, {.isolation = postgres::Isolation::serializable, .attempts = 1000},
                          [&](Transaction& tx) -> Result<> {
                            return add(ctx, tx, DUNLIN_TRY(tx.query_one<int>(ctx, "SELECT max(n) + 1 FROM items")));
                          }));
    }
  });
  EXPECT_EQ(items(ctx, db).back(), 91);
}

GO_TEST(PostgresBatch, TakesOneRoundTripAndIsAllOrNothing) {
  const postgres::Database direct = with_items(ctx);
  const Relay relay(ctx, postgres_port);
  const postgres::Database db = must(postgres::connect(ctx, relay.conninfo()));
  std::vector<int> all;
  int count = 0;
  std::optional<int> none = 1;
  postgres::Batch batch;
  for (const int n : {1, 2, 3}) batch.exec("INSERT INTO items VALUES ($1)", n);
  batch.query(all, "SELECT n FROM items")
      .query_one(count, "SELECT count(*) FROM items")
      .query_optional(none, "SELECT 1 WHERE false");
  const int before = relay.requests();
  EXPECT_THAT(must(db.run(ctx, batch)), ElementsAre(1, 1, 1, 3, 1, 0));
  EXPECT_EQ(relay.requests(), before + 1);
  EXPECT_EQ(std::tie(all, count, none), std::tuple(std::vector{1, 2, 3}, 3, std::optional<int>()));

  postgres::Batch bad;
  bad.exec("INSERT INTO items VALUES ($1)", 4)
      .exec("INSERT INTO items VALUES ($1)", 1)
      .exec("SELECT 'new'")
      .exec("SELECT 'new'");
  EXPECT_TRUE(db.run(ctx, bad).error() == Code::unique_violation);
  EXPECT_OK(db.exec(ctx, "SELECT 'new'"));
  EXPECT_THAT(must(db.run(ctx, {})), ElementsAre());
  EXPECT_THAT(items(ctx, direct), ElementsAre(1, 2, 3));
}

GO_TEST(PostgresBatch, MayFillTheSocketBothWays) {
  const postgres::Database db = fresh_database(ctx);
  std::vector<std::string> echoes(4000);
  postgres::Batch batch;
  for (std::size_t i = 0; i < echoes.size(); ++i) batch.query_one(echoes[i], "SELECT $1", fmt::format("{:<8000}", i));
  must(db.run(ctx, batch));
  for (std::size_t i = 0; i < echoes.size(); ++i) ASSERT_EQ(std::stoul(echoes[i]), i);
}

struct Sink {
  Result<> write(const Context& /*ctx*/, std::string_view bytes) {
    size += bytes.size();
    if (size > most) return fail(Errc::too_large);
    if (text.size() < 100) text += bytes;
    peak = std::max(peak, resident_bytes());
    return {};
  }

  std::size_t most = SIZE_MAX;
  std::size_t size = 0;
  std::string text = {};
  long peak = 0;
};

GO_TEST(PostgresCopy, GoesBothWaysOrNotAtAll) {
  const postgres::Database db = with_items(ctx);
  const int first = backend(ctx, db);
  const auto load = [&](std::string_view text, const Result<>& then) {
    return db.copy_in(ctx, "COPY items FROM STDIN (FORMAT csv)", [&](postgres::CopyWriter& out) -> Result<> {
      for (const char& each : text) DUNLIN_TRY(out.write(ctx, {&each, 1}));
      return then;
    });
  };
  EXPECT_EQ(must(load("10\r\n20\r\n", {})), 2);
  EXPECT_FAILS(load("30\n", fail(Errc::empty)), Errc::empty);
  EXPECT_THAT(message_of(load("30\nx\n", {})), HasSubstr("line 2, column n"));
  const auto ignoring_failure = [&](postgres::CopyWriter& out) {
    must(out.write(ctx, "40\n"));
    EXPECT_FALSE(out.write(ctx.with_timeout(0s), "50\n"));
    return Result<>();
  };
  EXPECT_FAILS(db.copy_in(ctx, "COPY items FROM STDIN", ignoring_failure), Errc::deadline_exceeded);
  EXPECT_THAT(message_of(db.copy_rows(ctx, "items", {"m"}, std::array{1})), HasSubstr("no column \"m\""));

  const Chan<int> never_closed(1);
  never_closed.send(70);
  EXPECT_FAILS(db.copy_rows(ctx.with_timeout(20ms), "items", {"n"}, never_closed), Errc::deadline_exceeded);

  Sink sink;
  EXPECT_EQ(must(db.copy_out(ctx, "COPY items TO STDOUT", sink)), 2);
  EXPECT_EQ(sink.text, "10\n20\n");
  EXPECT_EQ(sqlstate_of(db.copy_out(ctx, "COPY (SELECT 1 / (9 - generate_series(1, 9))) TO STDOUT", sink).error()),
            "22012");
  EXPECT_EQ(backend(ctx, db), first);
  EXPECT_FAILS(db.copy_out(ctx, "COPY (SELECT generate_series(1, 1e12)) TO STDOUT", Sink{.most = 1 << 20}),
               Errc::too_large);
  EXPECT_THAT(message_of(db.exec(ctx, "COPY items FROM STDIN")), HasSubstr("use copy_in"));
  EXPECT_THAT(message_of(db.copy_out(ctx, "COPY items FROM STDIN", sink)), HasSubstr("use copy_in"));
  const auto panic = [&](postgres::CopyWriter& out) -> Result<> {
    throw std::range_error(message_of(out.write(ctx, "60\n")));
  };
  EXPECT_THROW(std::ignore = db.copy_in(ctx, "COPY items FROM STDIN", panic), std::range_error);
  EXPECT_THAT(items(ctx, db), ElementsAre(10, 20));
}

GO_TEST(PostgresLargeResults, TakeLittleMemory) {
  const postgres::Database db = fresh_database(ctx);
  constexpr int rows = scaled(50'000);
  const std::string sql = fmt::format("SELECT repeat('x', 4000) FROM generate_series(1, {})", rows);
  const long before = resident_bytes();
  Sink sink;
  must(db.for_each<std::string>(ctx, sql, [&](const std::string& row) { return sink.write(ctx, row); }));
  must(db.copy_out(ctx, "COPY (" + sql + ") TO STDOUT", sink));
  EXPECT_EQ(sink.size, rows * std::size_t{8001});
  if (scaled(10) == 10) {  // a sanitizer keeps what has been freed
    EXPECT_LT(sink.peak - before, 16 << 20);
  }
}

GO_TEST(PostgresLargeResults, StopWhenTheFunctionFails) {
  const postgres::Database db = with_items(ctx);
  int sum = 0;
  const auto until_five = [&](int n) { return n < 5 ? (sum += n, Result<>()) : fail(Errc::full); };
  EXPECT_FAILS(db.for_each<int>(ctx, "SELECT generate_series($1, 2000000000)", 1, until_five), Errc::full);
  EXPECT_EQ(sum, 10);
  EXPECT_EQ(sqlstate_of(db.for_each<int>(ctx, "SELECT 0 / (3 - generate_series(1, 3))", until_five).error()), "22012");

  const Result<> carried_on = db.transaction(ctx, [&](Transaction& tx) {
    EXPECT_THAT(message_of(tx.for_each<int>(ctx, "SELECT 1", [&](int n) { return add(ctx, tx, n); })),
                HasSubstr("its own for_each"));
    return add(ctx, tx, 2);
  });
  EXPECT_THAT(message_of(carried_on), HasSubstr("already failed"));
  EXPECT_THAT(items(ctx, db), ElementsAre());
}

}  // namespace test::session

#include "stores/support.hpp"
#include "support/process.hpp"

namespace test::migrate {

using Migrations = std::vector<postgres::Migration>;

GO_TEST(PostgresMigrate, ProgramsThatStartTogetherApplyEachOnce) {
  const postgres::Database db = fresh_database(ctx);
  const Migrations migrations = {{10, "fill", "INSERT INTO t VALUES (1); INSERT INTO t VALUES (2);"},
                                 {2, "create", "BEGIN; CREATE TABLE t (n int); COMMIT;"},
                                 {11, "index", "CREATE INDEX CONCURRENTLY ON t (n)"},
                                 {12, "dump", "SELECT set_config('search_path', '', false)"},
                                 {13, "empty", "-- nothing"}};
  std::atomic<std::size_t> applied = 0;
  in_parallel(4, [&](int) { applied += must(must(postgres::open(conninfo())).migrate(ctx, migrations)); });
  EXPECT_EQ(applied, 5);
  EXPECT_EQ(must(db.query_one<int>(ctx, "SELECT count(*) FROM t")), 2);
  EXPECT_EQ(must(db.migrate(ctx, {migrations[1]})), 0);  // an older program
}

GO_TEST(PostgresMigrate, AFailureIsUndoneAndNamed) {
  const postgres::Database db = fresh_database(ctx);
  const postgres::Migration first{5, "create", "CREATE TABLE t (n int)"};
  const auto with = [&](const postgres::Migration& second) { return message_of(db.migrate(ctx, {first, second})); };
  EXPECT_THAT(with({6, "bad", "INSERT INTO t VALUES (1); SELECT 1 / 0"}),
              StartsWith("migration 6 (bad): division by zero"));
  EXPECT_THAT(with({6, "half", "INSERT INTO t VALUES (2); COMMIT; SELECT 1 / 0"}),
              HasSubstr("before its COMMIT stands"));
  EXPECT_THAT(with({5, "twin", ""}), HasSubstr("same number"));
  EXPECT_THAT(with({4, "late", ""}), HasSubstr("higher number"));
  EXPECT_THAT(message_of(db.migrate(ctx, {{5, "create", "CREATE TABLE t (m int)"}})), HasSubstr("has been edited"));
  EXPECT_EQ(with({6, "good", "INSERT INTO t VALUES (3)"}), "success");
  EXPECT_THAT(must(db.query<int>(ctx, "SELECT n FROM t")), ElementsAre(2, 3));
}

GO_TEST(PostgresMigrate, FilesAreTheSameHoweverTheyWereSaved) {
  const postgres::Database db = fresh_database(ctx);
  const TempFolder folder;
  EXPECT_THAT(message_of(db.migrate_from(ctx, folder.path())), HasSubstr("no .sql file"));
  folder.put("9_create.SQL",
             "\xEF\xBB\xBF"
             "CREATE TABLE t\r\n(n int);\r\n");
  folder.put("010-fill.up.sql", "INSERT INTO t VALUES (1)");
  for (const char* ignored : {"010-fill.down.sql", "README.md", ".#9_create.sql"}) folder.put(ignored, "nonsense");
  EXPECT_EQ(must(db.migrate_from(ctx, folder.path())), 2);
  folder.put("9_create.SQL", "CREATE TABLE t\n(n int);");
  EXPECT_EQ(must(db.migrate_from(ctx, folder.path())), 0);
  folder.put("11_both.sql", "-- migrate:up\n-- migrate:down\nDROP TABLE t");
  EXPECT_THAT(message_of(db.migrate_from(ctx, folder.path())), HasSubstr("undoes it"));
  folder.put("11_both.sql", "");
  folder.put("extra.sql", "");
  EXPECT_THAT(message_of(db.migrate_from(ctx, folder.path())), HasSubstr("extra.sql must begin with a number"));
}

}  // namespace test::migrate

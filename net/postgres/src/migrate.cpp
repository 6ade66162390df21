// The lock is held by a transaction on a connection that does nothing else. Unlike a session's lock, that works behind
// a pooler. Unlike a lock in the migration's own transaction, it outlasts a migration that has a COMMIT of its own.
#include <dunlin/core/go.hpp>

#include <openssl/sha.h>

#include <boost/algorithm/string.hpp>
#include <charconv>
#include <map>

#include "hex.hpp"
#include "pool.hpp"
#include "statements.hpp"

namespace dunlin::postgres {
namespace detail {
namespace {

constexpr Duration migration_lock_period = 50ms;
constexpr Duration bookkeeping_timeout = 5s;

using Checksums = std::map<std::int64_t, std::string>;

/// Takes away what editors and checkouts differ in.
void normalize(std::string& sql) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (sql.starts_with(byte_order_mark)) sql.erase(0, byte_order_mark.size());
  boost::replace_all(sql, "\r\n", "\n");
  boost::trim(sql, std::locale::classic());
}

std::string checksum_of(const Migration& migration) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(migration.sql.data()), migration.sql.size(), digest.data());
  return to_hex({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

std::string title_of(const Migration& migration) {
  return migration.name.empty() ? fmt::format("migration {}", migration.number)
                                : fmt::format("migration {} ({})", migration.number, migration.name);
}

/// It polls, because a statement that waited would hold a snapshot, and CREATE INDEX CONCURRENTLY waits for those.
Result<> take_migration_lock(const Context& ctx, Connection& connection) {
  constexpr std::string_view try_lock = R"(
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = 0;
    SELECT WHERE pg_try_advisory_xact_lock(hashtext('dunlin_migrations')))";
  for (;;) {
    bool is_taken = false;
    DUNLIN_TRY(connection.run_script(ctx, try_lock, Stakes::none,
                                     [&](Reply reply) { is_taken = PQntuples(reply.get()) == 1; }));
    if (is_taken) return {};
    DUNLIN_TRY(connection.run_script(ctx, "ROLLBACK", Stakes::none));
    DUNLIN_TRY(sleep(ctx, migration_lock_period));
  }
}

/// The database may have migrations that this program lacks, as it does while a newer version is being rolled out.
Result<> check_history(const std::vector<Migration>& migrations, const Checksums& applied) {
  for (const Migration& each : migrations) {
    const auto found = applied.find(each.number);
    if (found != applied.end() && found->second != checksum_of(each)) {
      return fail(std::errc::invalid_argument,
                  title_of(each) + " has been edited since it was applied; add a new one instead");
    }
    if (found == applied.end() && !applied.empty() && each.number < applied.rbegin()->first) {
      return fail(std::errc::invalid_argument,
                  fmt::format("{} is new, but migration {} has been applied; give it a higher number", title_of(each),
                              applied.rbegin()->first));
    }
  }
  return {};
}

Result<> record(const Context& ctx, Connection& connection, const Migration& migration) {
  const auto parameters = to_parameters(migration.number, migration.name, checksum_of(migration));
  Statement insert{"INSERT INTO dunlin_migrations (number, name, checksum) VALUES ($1, $2, $3)", parameters};
  return run_statements(ctx, connection, {&insert, 1});
}

// The record comes first, so that a COMMIT in the migration takes the record with it.
Result<> apply(const Context& ctx, Connection& connection, const Migration& migration) {
  DUNLIN_TRY(connection.run_script(ctx, "BEGIN", Stakes::none));
  DUNLIN_TRY(record(ctx, connection, migration));
  bool has_committed = false;
  const Result<> ran = connection.run_script(ctx, migration.sql, Stakes::none, [&](Reply reply) {
    has_committed |= std::string_view(PQcmdStatus(reply.get())) == "COMMIT";
  });
  if (ran) return connection.run_script(ctx, "COMMIT", Stakes::commit);

  const Context tidying = Context().with_timeout(bookkeeping_timeout);
  const Result<> undone = connection.run_script(tidying, "ROLLBACK", Stakes::none);
  if (has_committed) {
    const std::string forget =
        fmt::format("RESET ALL; DELETE FROM dunlin_migrations WHERE number = {}", migration.number);
    const bool is_forgotten = connection.run_script(tidying, forget, Stakes::statement).has_value();
    return fail(ran.error().wrap(is_forgotten ? "what came before its COMMIT stands, and the rest failed"
                                              : "it is recorded as applied, but what came after its COMMIT failed"));
  }
  constexpr std::string_view cannot_run_in_transaction = "25001";  // such as CREATE INDEX CONCURRENTLY
  const auto* said = ran.error().find_detail<ServerError>();
  if (!undone || said == nullptr || said->sqlstate != cannot_run_in_transaction) return ran;
  DUNLIN_TRY(connection.run_script(ctx, migration.sql, Stakes::statement));
  return record(Context().with_timeout(bookkeeping_timeout), connection, migration);
}

}  // namespace
}  // namespace detail

Result<std::size_t> Database::migrate(const Context& ctx, std::vector<Migration> migrations) const {
  for (Migration& each : migrations) detail::normalize(each.sql);
  std::ranges::sort(migrations, {}, &Migration::number);
  if (const auto twin = std::ranges::adjacent_find(migrations, {}, &Migration::number); twin != migrations.end()) {
    return fail(std::errc::invalid_argument,
                fmt::format("{} and {} have the same number", detail::title_of(twin[0]), detail::title_of(twin[1])));
  }

  detail::Connection lock = DUNLIN_TRY(pool_->connector->open_patiently(ctx));
  DUNLIN_TRY(detail::take_migration_lock(ctx, lock));
  // Looking first lets a role that may not create tables start on a database that is up to date.
  if (!DUNLIN_TRY(query_one<bool>(ctx, "SELECT to_regclass('dunlin_migrations') IS NOT NULL"))) {
    DUNLIN_TRY(exec_script(ctx, R"(
      CREATE TABLE dunlin_migrations (
        number bigint PRIMARY KEY,
        name text NOT NULL,
        checksum text NOT NULL,
        applied timestamptz NOT NULL DEFAULT now()))"));
  }
  using Row = std::pair<std::int64_t, std::string>;
  const std::vector<Row> rows = DUNLIN_TRY(query<Row>(ctx, "SELECT number, checksum FROM dunlin_migrations"));
  const detail::Checksums applied(rows.begin(), rows.end());
  DUNLIN_TRY(detail::check_history(migrations, applied));

  std::erase_if(migrations, [&](const Migration& each) { return applied.contains(each.number); });
  for (const Migration& each : migrations) {
    // A connection for each, since a migration may change settings such as search_path.
    detail::Connection connection = DUNLIN_TRY(pool_->connector->open_patiently(ctx));
    if (const Result<> done = detail::apply(ctx, connection, each); !done)
      return fail(done.error().wrap(detail::title_of(each)));
  }
  return migrations.size();
}

Result<std::vector<Migration>> read_migrations(const Context& ctx, const file::Path& folder) {
  const std::vector<file::Entry> entries = DUNLIN_TRY(file::list(ctx, folder));
  std::vector<Migration> migrations;
  for (const file::Entry& entry : entries) {
    if (entry.name.starts_with('.') || !boost::iends_with(entry.name, ".sql") ||
        boost::iends_with(entry.name, ".down.sql")) {
      continue;
    }
    const std::string stem = file::Path(entry.name).stem();
    Migration migration;
    const auto [end, error] = std::from_chars(stem.data(), stem.data() + stem.size(), migration.number);
    if (error != std::errc()) {
      return fail(std::errc::invalid_argument,
                  fmt::format("the name of {} must begin with a number", (folder / entry.name).string()));
    }
    migration.name = boost::trim_left_copy_if(std::string(end), boost::is_any_of("_-. "));
    migration.sql = DUNLIN_TRY(file::read(ctx, folder / entry.name));
    if (boost::icontains(migration.sql, "+goose Down") || boost::icontains(migration.sql, "+migrate Down") ||
        migration.sql.contains("migrate:down")) {
      return fail(std::errc::invalid_argument,
                  fmt::format("{} has a section that undoes it, which would run too; remove that", entry.name));
    }
    migrations.push_back(std::move(migration));
  }
  if (migrations.empty()) return fail(std::errc::invalid_argument, fmt::format("{} has no .sql file", folder.string()));
  std::ranges::sort(migrations, {}, &Migration::number);
  return migrations;
}

}  // namespace dunlin::postgres

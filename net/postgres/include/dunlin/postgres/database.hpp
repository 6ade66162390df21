/// @file
/// `Database`: a pool of connections to PostgreSQL.
#pragma once

#include <dunlin/core/file.hpp>
#include <dunlin/net/inbox.hpp>
#include <dunlin/postgres/transaction.hpp>

namespace dunlin::postgres::detail {
class Pipeliner;
class Pool;
}  // namespace dunlin::postgres::detail

namespace dunlin::postgres {

/// Options for `connect` and `open`. The settings of each connection, such as TLS, go in the connection string.
struct DatabaseOptions {
  /// The most connections in the pool. Further callers wait their turn. `listen` and `migrate` open their own.
  std::size_t max_connections = 16;
  /// A connection that has been idle for longer than this is closed when the pool is next used.
  Duration idle_timeout = 10min;
  /// A connection that is older than this is closed once it is idle.
  Duration max_lifetime = 1h;
  /// When the server goes away, calls wait this long for it to come back. After that, each call tries once to connect.
  Duration reconnect_timeout = 5s;
  /// The most prepared statements that each connection keeps. Zero prepares every statement afresh.
  std::size_t max_prepared = 512;
  /// If set, the pool has metrics in `metrics::registry()`, with this name as the label `pool`.
  std::string name = {};
};

/// One numbered change to a database's schema: see `Database::migrate`.
struct Migration {
  std::int64_t number = 0;  ///< Migrations run in the order of their numbers, which need not be consecutive.
  std::string name = {};    ///< A name for people, such as `create_orders`.
  std::string sql = {};     ///< The statements, separated by semicolons.
};

/// Reads the files in `folder` whose names are like `001_create_orders.sql`, and waits while it does. Fails if there
/// is none, or if the name of a `.sql` file does not begin with a number. Files that end in `.down.sql` are ignored.
[[nodiscard]] Result<std::vector<Migration>> read_migrations(const Context& ctx, const file::Path& folder);

/// A pool of connections to one database. Each call of Session borrows a connection, and commits by itself.
///
/// A Database is a handle: its copies share the pool, and any goroutine may use it. If the pool is overloaded and the
/// context belongs to a server's handler, a call fails with `Errc::full`.
class Database final : public Session {
 public:
  /// Calls `fn` in a transaction, and returns its Result. The transaction commits if `fn` succeeds. It rolls back if
  /// `fn` fails or throws, or if `ctx` is cancelled before the commit.
  ///
  /// ```cpp
  /// DUNLIN_TRY(db.transaction(ctx, [&](postgres::Transaction& tx) -> Result<> {
  ///   DUNLIN_TRY(tx.exec(ctx, "update accounts set balance = balance - $1 where id = $2", amount, from));
  ///   DUNLIN_TRY(tx.exec(ctx, "update accounts set balance = balance + $1 where id = $2", amount, to));
  ///   return {};
  /// }));
  /// ```
  ///
  /// `fn` may run more than once, so it should change nothing outside the transaction. It runs again after a rollback
  /// for a `Code::conflict`, or for a prepared statement that no longer fits the schema. It never runs again after a
  /// COPY, or after a commit has been lost with `Code::outcome_unknown`.
  template <std::invocable<Transaction&> F>
  [[nodiscard]] std::invoke_result_t<F&, Transaction&> transaction(const Context& ctx,
                                                                   const TransactionOptions& options, F&& fn) const {
    return detail::keeping_value<Transaction&>(
        fn, [&](const Transaction::Body& body) { return run_transaction(ctx, options, body); });
  }

  /// Calls `fn` in a transaction that has the default options.
  template <std::invocable<Transaction&> F>
  [[nodiscard]] std::invoke_result_t<F&, Transaction&> transaction(const Context& ctx, F&& fn) const {
    return transaction(ctx, {}, std::forward<F>(fn));
  }

  /// Returns a handle to the same pool that sends the single statements of many goroutines together, on one connection.
  /// Under load, that takes far less CPU on both sides. Make the handle once, and share its copies.
  ///
  /// Each statement still commits or fails by itself. But a slow statement delays the others that were sent with it, up
  /// to 31. The server is asked to cancel only when the contexts of all of them have ended. So use this handle for
  /// short statements that wait for no lock.
  [[nodiscard]] Database pipelined() const;

  /// Subscribes to the notifications of `channels`, on a connection of its own, and waits until the server confirms.
  /// `ctx` limits only that wait. Send a notification with `select pg_notify($1, $2)`.
  [[nodiscard]] Result<net::Inbox> listen(const Context& ctx, const std::vector<std::string>& channels) const;

  /// Returns a bus on the notification channel `name`, for `http::Hub::join`. Its messages may have any size.
  [[nodiscard]] net::Bus bus(std::string name) const;

  /// Applies the migrations that the database has not had, each in a transaction, and returns how many it applied.
  ///
  /// It waits for a lock first, so programs that start together apply each migration once. It records them in the table
  /// `dunlin_migrations`. It applies nothing if an applied migration has been edited, or if a new migration has a lower
  /// number than an applied one.
  [[nodiscard]] Result<std::size_t> migrate(const Context& ctx, std::vector<Migration> migrations) const;

  /// Applies the migrations that `read_migrations` finds in `folder`.
  [[nodiscard]] Result<std::size_t> migrate_from(const Context& ctx, const file::Path& folder) const {
    return migrate(ctx, DUNLIN_TRY(read_migrations(ctx, folder)));
  }

 private:
  friend Result<Database> open(std::string_view connection_string, const DatabaseOptions& options);
  friend Result<Database> connect(const Context& ctx, std::string_view connection_string,
                                  const DatabaseOptions& options);

  explicit Database(std::shared_ptr<detail::Pool> pool) noexcept : pool_(std::move(pool)) {}

  [[nodiscard]] Result<> run_transaction(const Context& ctx, const TransactionOptions& options,
                                         const Transaction::Body& body) const;
  [[nodiscard]] Result<> with_connection(const Context& ctx, Use use, const Work& work) const override;
  [[nodiscard]] Result<> run_statement(const Context& ctx, detail::Statement& statement) const override;

  std::shared_ptr<detail::Pool> pool_;
  std::shared_ptr<detail::Pipeliner> pipeliner_;  // null unless the handle is `pipelined`
};

/// Makes a Database, and waits for its first connection. Fails with `Code::unavailable` if it cannot connect.
///
/// ```cpp
/// const postgres::Database db = DUNLIN_TRY(postgres::connect(ctx, "postgresql://shop@127.0.0.1/shop"));
/// ```
///
/// The connection string is a URL or `key=value` pairs, as `psql` takes them. libpq supplies what it leaves out from
/// `PGHOST`, `~/.pgpass` and the like. A malformed string fails with `std::errc::invalid_argument`.
[[nodiscard]] Result<Database> connect(const Context& ctx, std::string_view connection_string,
                                       const DatabaseOptions& options = {});

/// Makes a Database without connecting, for a program that may start before its server does. It does not wait.
[[nodiscard]] Result<Database> open(std::string_view connection_string, const DatabaseOptions& options = {});

}  // namespace dunlin::postgres

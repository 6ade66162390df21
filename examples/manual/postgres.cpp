// The code of docs/postgres.md.
#include <dunlin/http.hpp>
#include <dunlin/postgres.hpp>

using namespace dunlin;

namespace manual::sql {

// [first]
struct Order {
  std::int64_t id = 0;
  std::string item;
  std::optional<std::chrono::system_clock::time_point> shipped;  // it may be NULL
};
BOOST_DESCRIBE_STRUCT(Order, (), (id, item, shipped))

Result<> show_orders(const Context& ctx, std::string_view buyer) {
  const postgres::Database db = DUNLIN_TRY(postgres::connect(ctx, "postgresql://shop@127.0.0.1/shop"));
  const std::vector<Order> orders = DUNLIN_TRY(db.query<Order>(ctx, "select * from orders where buyer = $1", buyer));
  for (const Order& order : orders) write_log("order {} is for {}", order.id, order.item);
  return {};
}
// [/first]

void forget_cached_price(std::string_view item);
void forget_all_cached_prices();

Result<http::Response> errors(const Context& ctx, const postgres::Database& db, std::string_view email) {
  // [errors]
  const Result<std::uint64_t> added = db.exec(ctx, "insert into users (email) values ($1)", email);
  if (!added && added.error() == postgres::Code::unique_violation) {
    const auto* said = added.error().find_detail<postgres::ServerError>();
    if (said->constraint == "users_email_key") return http::fail(409, "that address is taken");
  }
  DUNLIN_TRY(added);
  // [/errors]
  return http::Response();
}

Result<> transactions(const Context& ctx, const postgres::Database& db, int amount, int from, int to) {
  // [transaction]
  DUNLIN_TRY(db.transaction(ctx, [&](postgres::Transaction& tx) -> Result<> {
    DUNLIN_TRY(tx.exec(ctx, "update accounts set balance = balance - $1 where id = $2", amount, from));
    DUNLIN_TRY(tx.exec(ctx, "update accounts set balance = balance + $1 where id = $2", amount, to));
    // If this fails, only the insert is undone.
    std::ignore = tx.savepoint(ctx, [&] { return tx.exec(ctx, "insert into bonuses values ($1)", to); });
    return {};
  }));
  // [/transaction]
  return {};
}

Result<> bulk(const Context& ctx, const postgres::Database& db, int id, http::Request& req, file::File& backup) {
  // [batch]
  std::vector<Order> orders;
  postgres::Batch batch;
  batch.exec("update users set seen = now() where id = $1", id);
  batch.query(orders, "select * from orders where buyer = $1", id);
  DUNLIN_TRY(db.run(ctx, batch));
  // [/batch]

  // [each]
  DUNLIN_TRY(db.for_each<Order>(ctx, "select * from orders where id > $1", id,
                                [](const Order& order) { write_log("{}", order.item); }));
  // [/each]

  // [copy]
  DUNLIN_TRY(db.copy_rows(ctx, "old_orders", orders));
  DUNLIN_TRY(db.copy_in(ctx, "copy prices from stdin (format csv, header)", req.body_reader()));
  DUNLIN_TRY(db.copy_out(ctx, "copy orders to stdout (format csv)", backup));
  // [/copy]
  return {};
}

Result<> listen(const Context& ctx, const postgres::Database& db) {
  // [listen]
  const net::Inbox changes = DUNLIN_TRY(db.listen(ctx, {"prices"}));
  for (;;) {
    const net::Notice notice = DUNLIN_TRY(changes.recv(ctx));
    notice.is_gap ? forget_all_cached_prices() : forget_cached_price(notice.payload);
  }
  // [/listen]
}

Result<> migrate(const Context& ctx, const postgres::Database& db) {
  // [migrate]
  DUNLIN_TRY(db.migrate_from(ctx, "migrations"));  // 001_create_orders.sql, 002_add_shipped.sql, ...
  // [/migrate]
  return {};
}

}  // namespace manual::sql

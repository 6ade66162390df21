// The recipes for PostgreSQL and Redis in docs/recipes.md: example-orders DATABASE_URL REDIS_URL [ADDRESS]

// [includes]
#include <dunlin/http.hpp>
#include <dunlin/http/json.hpp>
#include <dunlin/postgres.hpp>
#include <dunlin/postgres/json.hpp>
#include <dunlin/redis.hpp>
// [/includes]

using namespace dunlin;

namespace {

// [orders]
struct NewOrder {
  postgres::Uuid id;  // the client chooses it, and so can safely send the request again
  std::string item;
  int count = 0;
};
BOOST_DESCRIBE_STRUCT(NewOrder, (), (id, item, count))

struct Order {
  postgres::Uuid id;
  std::string item;
  int count = 0;
  postgres::Numeric total;
};
BOOST_DESCRIBE_STRUCT(Order, (), (id, item, count, total))

constexpr const char* schema = R"(
  create table stock (item text primary key, price numeric not null, count int not null check (count >= 0));
  create table orders (id uuid primary key, item text not null references stock, count int not null, total numeric not null);
  insert into stock values ('tea', 2.50, 100))";

Result<http::Response> place_order(const postgres::Database& db, http::Request& req) {
  const Context ctx = req.context();
  const NewOrder wanted = DUNLIN_TRY(http::read_json<NewOrder>(req));
  if (wanted.count < 1) return http::fail(400, "count must be at least 1");

  const Result<Order> order = db.transaction(ctx, [&](postgres::Transaction& tx) -> Result<Order> {
    Order made = DUNLIN_TRY(tx.query_one<Order>(
        ctx, "insert into orders select $1, item, $2, price * $2 from stock where item = $3 returning *", wanted.id,
        wanted.count, wanted.item));
    DUNLIN_TRY(tx.exec(ctx, "update stock set count = count - $1 where item = $2", wanted.count, wanted.item));
    return made;
  });
  if (order) return http::json(*order, 201);
  if (order.error() == postgres::Code::unique_violation) return http::fail(409, "that order has already been placed");
  if (order.error() == postgres::Code::constraint_violation) return http::fail(409, "there is not enough in stock");
  if (order.error() == postgres::Code::no_rows) return http::fail(400, "there is no such item");
  if (order.error() == postgres::Code::invalid_data) return http::fail(400, "the item is not valid text");
  return fail(order.error());
}
// [/orders]

// [cache]
Result<http::Response> show_order(const postgres::Database& db, const redis::Client& cache, http::Request& req) {
  const Context ctx = req.context();
  const Result<postgres::Uuid> id = postgres::Uuid::parse(req.param("id"));
  if (!id) return http::fail(400, id.error().message());

  const std::string key = fmt::format("order:{}", *id);
  if (const auto cached = cache.get(ctx.with_timeout(50ms), key); cached && *cached) {
    if (const Result<Order> order = http::parse_json<Order>(**cached)) return http::json(*order);
  }
  const auto order = DUNLIN_TRY(db.query_optional<Order>(ctx, "select * from orders where id = $1", *id));
  if (!order) return http::fail(404, "there is no such order");
  http::Response response = http::json(*order);
  std::ignore = cache.set(ctx.with_timeout(50ms), key, response.body, {.ttl = 10min});
  return response;
}
// [/cache]

Result<> serve_orders(const Context& ctx, const char* database_url, const char* redis_url, const char* address) {
  http::Router app;
  // [orders-start]
  const postgres::Database db = DUNLIN_TRY(postgres::connect(ctx, database_url));
  DUNLIN_TRY(db.migrate(ctx, {{1, "create_tables", schema}}));
  app.use(http::timeout(10s));
  app.post("/orders", std::bind_front(place_order, db));
  // [/orders-start]

  // [cache-start]
  const redis::Client cache = DUNLIN_TRY(redis::open(redis_url));  // the service starts even if Redis is down
  const http::MiddlewareFunction limit =
      http::rate_limit({.per_second = 1, .burst = 100, .shared = cache.buckets("orders")});
  app.get("/orders/{id}", limit, std::bind_front(show_order, db, cache));
  // [/cache-start]

  net::Listener listener = DUNLIN_TRY(net::listen(address));
  write_log("listening on {}", listener.address().to_string());
  return http::serve(ctx, std::move(listener), app);
}

}  // namespace

int main(int argc, char** argv) {
  return run([&](const Context& ctx) -> Result<> {
    if (argc < 3) return fail(std::errc::invalid_argument, "usage: example-orders DATABASE_URL REDIS_URL [ADDRESS]");
    return serve_orders(ctx, argv[1], argv[2], argc > 3 ? argv[3] : "127.0.0.1:8080");
  });
}

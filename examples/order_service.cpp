// An order service on PostgreSQL and Redis, with tokens, logs, traces and an OpenAPI page. Run it with --help.
#include <dunlin/api.hpp>
#include <dunlin/postgres.hpp>
#include <dunlin/postgres/json.hpp>
#include <dunlin/redis.hpp>

using namespace dunlin;

namespace {

struct Config {
  std::string listen = "127.0.0.1:8080";
  Secret database;
  Secret redis;
  std::string issuer;
  std::string jwks_url;
  Secret jwt_secret;
};
DUNLIN_STRUCT(Config, listen, (database, required, about("As psql takes it")),
              (redis, required, about("A redis:// URL")), (issuer, required, about("Who makes the tokens")),
              (jwks_url, about("The issuer's keys")), (jwt_secret, about("Or a key that is shared with the issuer")))

struct User {
  std::string sub;
};
DUNLIN_STRUCT(User, (sub, length(1)))

BOOST_DEFINE_ENUM_CLASS(State, open, shipped, cancelled)

struct Order {
  std::int64_t id = 0;
  std::string item;
  int count = 0;
  std::optional<std::string> note;
  State state = State::open;
  WallTime created;
};
DUNLIN_STRUCT(Order, id, item, count, note, state, created)

constexpr auto text = rule::pattern("^[^\\x00]*$");  // PostgreSQL's text cannot hold a NUL

struct NewOrder {
  std::string item;
  int count = 1;
  std::optional<std::string> note;
};
DUNLIN_STRUCT(NewOrder, (item, length(1, 100), text), (count, defaulted, range(1, 1000)), (note, length(0, 500), text))

struct OrderId {
  std::int64_t id = 0;
};
DUNLIN_STRUCT(OrderId, id)

struct Search {
  std::optional<State> state;
  std::int64_t after = 0;
  int limit = 20;
};
DUNLIN_STRUCT(Search, state, (after, defaulted, about("The last id of the previous page")),
              (limit, defaulted, range(1, 100)))

struct Change {
  std::int64_t id = 0;
  std::optional<int> count;
  http::Patch<std::string> note;
  std::optional<State> state;
};
DUNLIN_STRUCT(Change, id, (count, range(1, 1000)), (note, length(0, 500), text, about("null removes the note")), state)

constexpr const char* schema = R"(
  create table orders (
    id bigint generated always as identity primary key, customer text not null, item text not null, count int not null,
    note text, state text not null default 'open', created timestamptz not null default now());
  create index on orders (customer, id))";

/// Each customer sees only their own orders.
http::Router order_routes(const postgres::Database& db, const redis::Client& cache) {
  const auto create = [db](const Context& ctx, const NewOrder& wanted) -> Result<Order> {
    Order order = DUNLIN_TRY(
        db.query_one<Order>(ctx, "insert into orders (customer, item, count, note) values ($1, $2, $3, $4) returning *",
                            http::claims<User>(ctx).sub, wanted.item, wanted.count, wanted.note));
    DUNLIN_LOG(ctx, info, "order placed", {"id", order.id});
    return order;
  };

  const auto list = [db](const Context& ctx, const Search& search) {
    return db.query<Order>(
        ctx,
        "select * from orders where customer = $1 and id > $2 and state = coalesce($3, state) order by id limit $4",
        http::claims<User>(ctx).sub, search.after, search.state, search.limit);
  };

  // Only an order that can no longer change is cached. So the cache is never stale, and the service works without it.
  const auto get = [db, cache](const Context& ctx, const OrderId& wanted) -> Result<Order> {
    const std::string customer = http::claims<User>(ctx).sub;
    const std::string key = fmt::format("order:{}:{}", wanted.id, customer);
    if (const auto cached = cache.get(ctx.with_timeout(50ms), key); cached && *cached) {
      if (Result<Order> order = http::parse_json<Order>(**cached)) return order;
    }
    const auto order = DUNLIN_TRY(
        db.query_optional<Order>(ctx, "select * from orders where id = $1 and customer = $2", wanted.id, customer));
    if (!order) return http::fail(404, "there is no such order");
    if (order->state != State::open)
      std::ignore = cache.set(ctx.with_timeout(50ms), key, http::json(*order).body, {.ttl = 1h});
    return *order;
  };

  const auto patch = [db, get](const Context& ctx, const Change& change) -> Result<Order> {
    const auto order = DUNLIN_TRY(db.query_optional<Order>(ctx, R"(
      update orders set count = coalesce($3, count), state = coalesce($4, state), note = case when $5 then $6 else note end
      where id = $1 and customer = $2 and state = 'open' returning *)",
                                                           change.id, http::claims<User>(ctx).sub, change.count,
                                                           change.state, change.note.has_value(), change.note));
    if (order) return *order;
    DUNLIN_TRY(get(ctx, {change.id}));
    return http::fail(409, "only an open order can be changed");
  };

  http::Router app;
  app.post("/orders", http::endpoint({.summary = "Place an order", .status = 201, .strict = true}, create));
  app.get("/orders", http::endpoint({.summary = "List your orders, the oldest first"}, list));
  app.get("/orders/{id}", http::endpoint({.summary = "Show an order", .errors = {404}}, get));
  app.patch("/orders/{id}",
            http::endpoint({.summary = "Change an order", .errors = {404, 409}, .strict = true}, patch));
  return app;
}

}  // namespace

int main(int argc, char** argv) {
  const auto config = load_config<Config>(argc, argv, {.name = "orders"});
  return run([&](const Context& ctx) -> Result<> {
    if (config.jwks_url.empty() && config.jwt_secret.empty())
      return fail(std::errc::invalid_argument, "set --jwks-url or --jwt-secret");
    const http::Telemetry telemetry = DUNLIN_TRY(http::Telemetry::start(ctx, "orders"));
    const postgres::Database db = DUNLIN_TRY(postgres::connect(ctx, config.database.reveal()));
    DUNLIN_TRY(db.migrate(ctx, {{1, "create_orders", schema}}));
    http::Router orders = order_routes(db, DUNLIN_TRY(redis::open(config.redis.reveal())));
    orders.use(http::jwt<User>(
        {.issuer = config.issuer, .audience = "orders", .secret = config.jwt_secret, .jwks_url = config.jwks_url}));

    http::Router app;
    app.use(http::request_id()).use(http::access_log()).use(http::timeout(10s));
    app.group("", std::move(orders)).get("/readyz", http::readiness(ctx));
    http::add_openapi(app, {.title = "Orders"});
    net::Listener listener = DUNLIN_TRY(net::listen(ctx, config.listen));
    write_log("listening on http://{}", listener.address());
    return http::serve(ctx, std::move(listener), app);
  });
}

// A link shortener on PostgreSQL. This file starts its parts, and stops them in an order that loses no click.
#include "clicks.hpp"
#include "flags.hpp"
#include "routes.hpp"

namespace shortener {
namespace {

constexpr std::size_t clicks_in_transit = 4096;
constexpr std::size_t longest_body = 64 << 10;

Result<> serve_http(const Context& ctx, Service& service, const Flags& flags) {
  http::Router app;
  app.use(http::timeout(flags.timeout));
  app.get("/{code}", redirects(service)).get("/{code}/", redirects(service));
  app.mount("/api", api(service, flags.token));

  return http::serve(ctx, flags.listen, app,
                     {.max_body = longest_body, .drain_delay = flags.drain_delay, .admin = flags.admin});
}

Result<> run_service(const Context& ctx, const Flags& flags) {
  const http::Telemetry telemetry = DUNLIN_TRY(http::Telemetry::start(ctx, "shortener"));
  const postgres::Database db =
      DUNLIN_TRY(postgres::open(flags.database, {.max_connections = flags.connections, .name = "links"}));
  const Store store(db);
  const Context starting = ctx.with_timeout(flags.timeout);
  if (const Result<> migrated = store.migrate(starting); !migrated)
    return fail(migrated.error(), "cannot set up the database: " + migrated.error().explain());
  const http::Hub hub =
      DUNLIN_TRY(http::Hub::join(starting, db.bus("shortener"), {.gap_message = R"({"event":"gap"})"}));
  const Chan<LinkId> clicks(clicks_in_transit);
  Service service{.store = store, .clicks = clicks, .feed = Feed(hub)};

  ErrGroup parts(ctx);
  parts.go([&] { return store_clicks(clicks, service.store, service.feed, flags.batches); });
  Result<> served;
  {
    const Defer no_more_clicks([&] { clicks.close(); });  // by then, every handler has returned
    served = serve_http(parts.context(), service, flags);
  }
  DUNLIN_TRY(parts.wait());
  return served;
}

}  // namespace
}  // namespace shortener

int main(int argc, char** argv) {
  const auto flags = shortener::parse_flags(argc, argv);
  if (!flags) return flags.error();
  return dunlin::run([&](const dunlin::Context& ctx) { return shortener::run_service(ctx, *flags); });
}

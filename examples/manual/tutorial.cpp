// The service that docs/tutorial.md builds, which says whether sites are up: example-tutorial [ADDRESS [ADMIN_ADDRESS]]

// [includes]
#include <dunlin/http.hpp>
#include <dunlin/http/json.hpp>

#include <map>
#include <mutex>
// [/includes]

using namespace dunlin;

namespace {

// [errors]
constexpr Duration patience = 2s;

Result<http::Response> show_status(http::Request& req, const http::Client& client) {
  const std::optional<std::string_view> url = req.query("url");
  if (!url) return http::fail(400, "say which url");
  const http::Reply reply = DUNLIN_TRY(client.get(req.context().with_timeout(patience), *url));
  return http::text(fmt::format("{}\n", reply.status));
}
// [/errors]

// [json]
struct Site {
  std::string url;
};
BOOST_DESCRIBE_STRUCT(Site, (), (url))

struct Health {
  bool up = false;
  std::string detail;
};
BOOST_DESCRIBE_STRUCT(Health, (), (up, detail))

Health check(const Context& ctx, const http::Client& client, const Site& site) {
  const Result<http::Reply> reply = client.get(ctx, site.url);
  if (!reply) return {.up = false, .detail = reply.error().code().message()};
  return {.up = reply->status < 400, .detail = fmt::format("status {}", reply->status)};
}

Result<http::Response> check_one(http::Request& req, const http::Client& client) {
  const Site site = DUNLIN_TRY(http::read_json<Site>(req));
  return http::json(check(req.context().with_timeout(patience), client, site));
}
// [/json]

// [state]
class Sites {
 public:
  void put(std::string_view name, const Site& site) {
    const std::scoped_lock lock(mutex_);
    sites_[std::string(name)] = site;
  }

  std::map<std::string, Site> all() {
    const std::scoped_lock lock(mutex_);
    return sites_;
  }

 private:
  Mutex mutex_;
  std::map<std::string, Site> sites_;  // guarded by mutex_
};

Result<http::Response> put_site(http::Request& req, Sites& sites) {
  const Site site = DUNLIN_TRY(http::read_json<Site>(req));
  sites.put(req.param("name"), site);
  return http::Response{.status = 204};
}
// [/state]

// [fan-out]
Result<http::Response> check_all(http::Request& req, const http::Client& client, Sites& sites) {
  std::map<std::string, Health> report;
  ErrGroup checks(req.context().with_timeout(patience), {.limit = 100});
  for (const auto& [name, site] : sites.all()) {
    checks.go([&client, site, &health = report[name]](const Context& ctx) { health = check(ctx, client, site); });
  }
  DUNLIN_TRY(checks.wait());
  return http::json(report);
}
// [/fan-out]

// [middleware]
http::Response no_store(http::Request& req, http::Next next) {
  http::Response response = next(req);
  response.headers.set("Cache-Control", "no-store");
  return response;
}
// [/middleware]

}  // namespace

// [main]
int main(int argc, char** argv) {
  return run([&](const Context& ctx) -> Result<> {
    http::Router app;
    app.get("/hello/{name}", [](http::Request& req) {  // a site to check
      return http::text(fmt::format("Hello, {}!", req.param("name")));
    });

    // [errors-route]
    const http::Client client;
    app.get("/status", [&](http::Request& req) { return show_status(req, client); });
    // [/errors-route]
    // [json-route]
    app.post("/check", [&](http::Request& req) { return check_one(req, client); });
    // [/json-route]

    // [state-routes]
    Sites sites;
    app.put("/sites/{name}", [&](http::Request& req) { return put_site(req, sites); });
    app.get("/sites", [&](http::Request&) { return http::json(sites.all()); });
    // [/state-routes]
    // [fan-out-route]
    app.get("/report", [&](http::Request& req) { return check_all(req, client, sites); });
    // [/fan-out-route]

    // [use]
    app.use(http::request_id()).use(http::access_log()).use(no_store);
    // [/use]

    const char* address = argc > 1 ? argv[1] : "127.0.0.1:8080";
    const char* admin_address = argc > 2 ? argv[2] : "127.0.0.1:9090";
    return http::serve(ctx, address, app, {.drain_delay = 2s, .admin = admin_address});
  });
}
// [/main]

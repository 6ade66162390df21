// The code of docs/http.md, docs/middleware.md and docs/client.md.

#include <dunlin/http.hpp>

namespace http_page {

using namespace dunlin;

http::Response show(http::Request& req);
http::Response create(http::Request& req);
http::Response download(http::Request& req);

Result<> routes(const Context& ctx, http::Router api) {
  // [routes]
  http::Router app;
  app.get("/notes/{id}", show).post("/notes", create).get("/files/{path...}", download);
  app.mount("/api", std::move(api));
  return http::serve(ctx, "127.0.0.1:8080", app, {.idle_timeout = 60s});
  // [/routes]
}

void middleware(http::Router& app) {
  // [middleware]
  app.use(http::request_id()).use(http::access_log()).use(http::max_in_flight(1000)).use(http::timeout(5s));
  // [/middleware]

  // [own-middleware]
  app.use([](http::Request& req, http::Next next) -> Result<http::Response> {
    if (!req.headers().contains("Authorization")) return http::fail(401);
    http::Response response = next(req);  // an error or a panic is a status by now
    response.headers.set("Cache-Control", "no-store");
    return response;
  });
  // [/own-middleware]
}

http::Response require_login(http::Request& req, http::Next next);

void scopes(http::Router& app) {
  // [mount]
  http::Router admin;
  admin.use(require_login).get("/notes/{id}", show);
  app.mount("/admin", std::move(admin));  // require_login runs for everything under /admin,
  app.get("/admin/export", download);     // and so for this route too
  // [/mount]

  // [group]
  http::Router members;
  members.use(require_login).get("/drafts/{id}", show).post("/drafts", create);
  app.group("/api", std::move(members));          // require_login runs for those two routes alone
  app.get("/api/notes/{id}", show);               // anyone may read a note,
  app.post("/api/notes", require_login, create);  // and one route can have middleware of its own
  // [/group]
}

Result<http::Reply> calls(const Context& ctx, const std::string& url, std::string_view tag, const std::string& text) {
  // [client]
  const http::Client client;  // a handle to a pool: make one, and share it
  http::Reply reply = DUNLIN_TRY(client.get(ctx.with_timeout(2s), "https://example.com/notes"));
  reply = DUNLIN_TRY(client.fetch(ctx, {.method = "PUT", .url = url, .headers = {{"If-Match", tag}}, .body = text}));
  // [/client]
  return reply;
}

void proxy(http::Router& app) {
  // [proxy]
  app.any("/api/{rest...}", http::reverse_proxy("http://127.0.0.1:9000", {.strip_prefix = "/api"}));
  // [/proxy]
}

http::Response upload(http::Request& req);

void limits(http::Router& app, http::Router reports) {
  // [limits]
  app.post("/videos", http::RouteOptions{.max_body = 1 << 30, .timeout = 1h}, upload);  // the rest keep 8 MiB
  app.group("/reports", std::move(reports), {.timeout = 60s});
  // [/limits]
}

http::Response with_trailers() {
  // [trailers]
  return http::stream([](const Context& ctx, http::BodyWriter& out) -> Result<> {
    DUNLIN_TRY(out.write(ctx, "1,2,3\n"));
    return out.set_trailers({{"Rows", "1"}});
  });
  // [/trailers]
}

void upgrades(http::Router& app) {
  // [upgrade]
  app.get("/echo", [](http::Request& req) {
    return http::upgrade(req, "echo", [](const Context& ctx, http::Tunnel& tunnel) -> Result<> {
      DUNLIN_TRY(copy(ctx, tunnel, tunnel));
      return {};
    });
  });
  // [/upgrade]
}

http::Client over_a_unix_socket() {
  // [dialer]
  http::Client client({.dial = [](const Context& ctx, std::string_view) { return net::dial(ctx, "unix:api.sock"); }});
  // [/dialer]
  return client;
}

}  // namespace http_page

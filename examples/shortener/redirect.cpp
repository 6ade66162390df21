#include "routes.hpp"

namespace shortener {

http::HandlerFunction redirects(Service& service) {
  const metrics::Counter lookups =
      metrics::registry().counter("shortener_lookups_total", "Codes that were looked up.", {.labels = {"cache"}});

  return [&service, hits = lookups.with({"hit"}),
          misses = lookups.with({"miss"})](http::Request& req) -> Result<http::Response> {
    const Context ctx = req.context();
    const std::string code(req.param("code"));
    auto [target, version] = service.cache.find(code);
    (target ? hits : misses).add();
    if (!target) {
      target = DUNLIN_TRY(service.store.find_target(ctx, code));
      if (!target) return http::fail(404, "no such link");
      service.cache.remember(code, *target, version);
    }

    if (req.method() == "GET") DUNLIN_TRY(service.clicks.send(ctx, target->id));  // a HEAD is a link checker's
    http::Response response = http::redirect(target->url);
    response.headers.set("Cache-Control", "no-store");  // or the next click would not come here
    return response;
  };
}

}  // namespace shortener

#include "routes.hpp"

namespace shortener {
namespace {

constexpr int longest_page = 1000;

Result<http::Response> create(Service& service, http::Request& req) {
  const NewLink given = DUNLIN_TRY(http::read_json<NewLink>(req));
  const NewLink wanted = DUNLIN_TRY(validate(given));
  std::optional<Link> link;
  do {
    link = DUNLIN_TRY(service.store.insert(req.context(), wanted.code.value_or(random_code()), wanted));
  } while (!link && !wanted.code);
  if (!link) return http::fail(409, fmt::format("the code \"{}\" is taken", *wanted.code));

  service.cache.forget(link->code);  // another instance may have deleted an earlier link of that code
  service.feed.announce("created", *link);
  http::Response response = http::json(*link, 201);
  response.headers.set("Location", "/api/links/" + link->code);
  return response;
}

Result<http::Response> list(Service& service, http::Request& req) {
  const int limit = DUNLIN_TRY(http::parse_number("limit", req.query("limit").value_or("100"), 1, longest_page));
  const std::string_view after = req.query("after").value_or("");
  if (!after.empty() && !is_code(after)) return http::fail(400, "after must be a code");
  return http::json(DUNLIN_TRY(service.store.list(req.context(), after, limit)));
}

Result<http::Response> show(Service& service, http::Request& req) {
  const std::optional<Link> link = DUNLIN_TRY(service.store.find(req.context(), req.param("code")));
  if (!link) return http::fail(404, "no such link");
  return http::json(*link);
}

Result<http::Response> destroy(Service& service, http::Request& req) {
  const std::string code(req.param("code"));
  const std::optional<Target> target = DUNLIN_TRY(service.store.find_target(req.context(), code));
  const Result<> removed = target ? service.store.remove(req.context(), target->id) : http::fail(404, "no such link");
  service.cache.forget(code);  // even after a failure, since a statement that was cut short may have taken effect
  DUNLIN_TRY(removed);
  service.feed.announce("deleted", boost::json::object{{"code", code}});
  return http::Response{.status = 204};
}

}  // namespace

http::Router api(Service& service, const std::string& token) {
  http::Router router;
  router.use(http::json_errors()).use(require_token(token));
  router.post("/links", std::bind_front(create, std::ref(service)));
  router.get("/links", std::bind_front(list, std::ref(service)));
  router.get("/links/{code}", std::bind_front(show, std::ref(service)));
  router.del("/links/{code}", std::bind_front(destroy, std::ref(service)));
  router.get("/links.csv", [&service](http::Request& req) { return export_links(req.context(), service.store); });
  router.get("/live", service.feed);
  return router;
}

}  // namespace shortener

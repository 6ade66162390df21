#include "routes.hpp"

#include <cstdint>
#include <memory>
#include <mutex>

using namespace dunlin;

namespace {

struct Hello {
  std::string name;  // from the path
};
DUNLIN_STRUCT(Hello, (name, length(1, 40)))

struct Greeting {
  std::string message;
};
DUNLIN_STRUCT(Greeting, message)

Greeting greet(const Hello& hello) {
  return {fmt::format("Hello, {}!", hello.name)};
}

struct Visit {
  unsigned guests = 1;  // from the JSON body
};
DUNLIN_STRUCT(Visit, (guests, defaulted, range(1, 10)))

struct Total {
  std::uint64_t visits = 0;
};
DUNLIN_STRUCT(Total, visits)

/// Many goroutines handle requests at once, so what they share needs a lock.
struct Visits {
  Mutex mutex;
  std::uint64_t count = 0;
};

Total count_visit(Visits& visits, const Visit& visit) {
  const std::scoped_lock lock(visits.mutex);
  return {visits.count += visit.guests};
}

}  // namespace

http::Router make_routes(const Config& config) {
  const http::MiddlewareFunction has_key = http::api_key({.keys = {{"client", config.key}}});
  const auto count = [visits = std::make_shared<Visits>()](const Visit& visit) { return count_visit(*visits, visit); };

  http::Router app;
  app.use(http::timeout(5s));
  app.get("/hello/{name}", http::endpoint({.summary = "Greet someone"}, greet));
  app.post("/visits", has_key, http::endpoint({.summary = "Count a visit"}, count));
  http::add_openapi(app, {.title = "Starter"});  // /openapi.json and /docs
  return app;
}

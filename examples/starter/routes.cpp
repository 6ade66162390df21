#include "routes.hpp"

#include <dunlin/http/json.hpp>

#include <cstdint>
#include <memory>
#include <mutex>

using namespace dunlin;

namespace {

/// Many goroutines handle requests at once, so what they share needs a lock.
struct Visits {
  Mutex mutex;
  std::uint64_t count = 0;
};

http::Response greet(http::Request& req) {
  return http::text(fmt::format("Hello, {}!\n", req.param("name")));
}

http::Response count_visit(Visits& visits) {
  const std::scoped_lock lock(visits.mutex);
  return http::json({{"visits", ++visits.count}});
}

}  // namespace

http::Router make_routes() {
  http::Router app;
  app.use(http::timeout(5s));
  app.get("/hello/{name}", greet);
  app.post("/visits", [visits = std::make_shared<Visits>()](http::Request&) { return count_visit(*visits); });
  return app;
}

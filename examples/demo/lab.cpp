#include <unistd.h>

#include <stdexcept>

#include "routes.hpp"

namespace demo {

using namespace dunlin;

namespace {

void usleep_for(std::chrono::microseconds duration) {
  usleep(static_cast<useconds_t>(duration.count()));
}

Result<http::Response> block(http::Request& req) {
  const auto duration = DUNLIN_TRY(milliseconds_in(req, "ms"));
  blocking([&] { usleep_for(duration); });
  return http::text(fmt::format("blocked an extra thread for {} ms\n", duration.count()));
}

Result<http::Response> stall(http::Request& req) {
  const auto duration = DUNLIN_TRY(milliseconds_in(req, "ms"));
  usleep_for(duration);
  return http::text(fmt::format("stalled its own thread for {} ms\n", duration.count()));
}

}  // namespace

void add_lab_routes(http::Router& app) {
  app.get("/panic", [](http::Request&) -> http::Response { throw std::runtime_error("a panic, as requested"); });
  app.get("/spin", [](http::Request& req) { return spin(req, [] {}); });
  app.get("/block", block);
  app.get("/stall", stall);
}

}  // namespace demo

#include <stdexcept>

#include "routes.hpp"

namespace demo {

using namespace dunlin;

void add_lab_routes(http::Router& app) {
  app.get("/panic", [](http::Request&) -> http::Response { throw std::runtime_error("a panic, as requested"); });
}

}  // namespace demo

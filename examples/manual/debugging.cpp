// The code of docs/debugging.md.
#include <dunlin/http.hpp>

namespace manual::debugging {

using namespace dunlin;

Result<> flush_cache(const Context& ctx);

void mount(http::Router& app) {
  // [mount]
  app.mount("/ops/scheduler", http::debug({.actions = {{"Flush the cache", flush_cache}}}));
  // [/mount]
}

}  // namespace manual::debugging

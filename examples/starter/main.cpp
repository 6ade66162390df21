// starter [ADDRESS]
#include <dunlin/http.hpp>

#include <cstdio>

#include "routes.hpp"

using namespace dunlin;

int main(int argc, char** argv) {
  return run([&](const Context& ctx) -> Result<> {  // ctx ends on SIGINT or SIGTERM
    http::Router app = make_routes();
    app.get("/readyz", http::readiness(ctx));

    net::Listener listener = DUNLIN_TRY(net::listen(ctx, argc > 1 ? argv[1] : "127.0.0.1:8080"));
    fmt::print(stderr, "listening on http://{}\n", listener.address());
    return http::serve(ctx, std::move(listener), app);  // drains, then returns
  });
}

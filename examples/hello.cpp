#include <dunlin/http.hpp>
using namespace dunlin;

int main() {
  return run([](const Context& ctx) -> Result<> {  // SIGINT or SIGTERM cancels ctx
    http::Router app;
    app.get("/hello/{name}", [](http::Request& req) {  // a goroutine for each connection
      return http::text(fmt::format("Hello, {}!", req.param("name")));
    });
    return http::serve(ctx, "127.0.0.1:8080", app);  // then finishes its requests, and returns
  });
}

// test-observed DATABASE REDIS [NEXT]: a service with each kind of trouble, which can call another like itself.
// The tests find a line of this file by the word in the comment at its end.
#include <dunlin/http.hpp>
#include <dunlin/postgres.hpp>
#include <dunlin/redis.hpp>

#include "echo.dunlin.hpp"

using namespace dunlin;

namespace {

class Echo final : public demo::Echo::Service {
  Result<demo::Text> Say(grpc::Call& /*call*/, const demo::Text& request) override {
    if (request.text() == "refuse") return grpc::fail(grpc::Code::internal, "hush-status");
    return request;
  }
};

class Troubles {
 public:
  http::Router routes(const postgres::Database& db) {
    http::Router app;
    app.get("/spin", [this](http::Request&) {
      while (!are_over_.load(std::memory_order_relaxed)) std::ignore = now();  // SPIN
      return http::text("");
    });
    app.get("/fan", [this](http::Request&) {
      WaitGroup children;
      children.go([this] { const std::scoped_lock lock(held_); });  // CHILD
      return http::text("");
    });
    app.get("/lock", [this](http::Request&) {
      const std::scoped_lock lock(held_);  // LOCK
      return http::text("");
    });
    app.get("/query/{seconds}", [db](http::Request& req) -> Result<http::Response> {
      DUNLIN_TRY(db.exec(req.context(), "select pg_sleep($1::text::float)", req.param("seconds")));  // QUERY
      return http::text("");
    });
    app.get("/throw", [](http::Request&) -> http::Response {
      throw std::runtime_error("<b>out of tea</b>");  // THROW
    });
    return app;
  }

  /// The troubles last until `ctx` ends.
  void last(const Context& ctx, const Chan<bool>& begun) {
    const std::scoped_lock lock(held_);
    begun.close();
    std::ignore = sleep(ctx, 1h);
    are_over_ = true;
  }

 private:
  std::atomic<bool> are_over_ = false;
  Mutex held_;
};

Result<> serve(const Context& ctx, std::span<char*> arguments) {
  const http::Telemetry telemetry = DUNLIN_TRY(http::Telemetry::start(ctx, "observed"));
  const postgres::Database db = DUNLIN_TRY(postgres::connect(ctx, arguments[1]));
  const redis::Client cache = DUNLIN_TRY(redis::open(arguments[2]));
  const std::string next = arguments.size() > 3 ? arguments[3] : "127.0.0.1:1";
  const http::Client client;
  const demo::Echo::Client next_echo{grpc::Channel(next)};
  WorkerPool pool;
  Echo echo;
  Troubles troubles;

  http::Router app;
  app.use(http::request_id()).use(http::access_log());
  app.group("", troubles.routes(db)).group("", grpc::routes({echo}));
  app.get("/pid", [](http::Request&) { return http::text(std::to_string(getpid())); });
  app.get("/front", [&](http::Request& req) -> Result<http::Response> {
    const trace::Span span(req.context(), "ask the back", {{"items", 3}, {"share", 0.5}, {"is_new", true}});
    http::Reply reply =
        DUNLIN_TRY(client.get(span, fmt::format("http://me:hush-password@{}/back/7?q=hush-query", next)));
    return http::text(std::move(reply.body));
  });
  app.get("/back/{id}", [&](http::Request& req) -> Result<http::Response> {
    DUNLIN_TRY(db.exec(req.context(), "select $1::text, 'hush-literal' -- hush-comment", "hush-bound"));
    DUNLIN_TRY(cache.set(req.context(), "hush-key", "hush-value"));
    DUNLIN_TRY(pool.call(req.context(), [](const Context& job) { DUNLIN_LOG(job, info, "in the pool"); }));
    return http::text(trace::id(req.context()));
  });
  app.get("/rpc/{text}", [&](http::Request& req) -> Result<http::Response> {
    demo::Text text;
    text.set_text(std::string(req.param("text")));
    return http::text(next_echo.Say(req.context(), text) ? "said" : "refused");
  });
  app.get("/log", [](http::Request& req) {
    const std::string_view text = req.query("text").value_or("");
    DUNLIN_LOG(req.context(), debug, "detail");
    DUNLIN_LOG(req.context(), warning, text, {"text", text}, {text, 1}, {"count", -3}, {"found", true});
    return http::text("");
  });

  const Chan<bool> begun;
  const CancelContext serving = ctx.with_cancel();
  WaitGroup group;
  group.go([&] { troubles.last(serving, begun); });
  std::ignore = begun.recv();
  const Defer end_troubles([&] { serving.cancel(); });
  return http::serve(ctx, "127.0.0.1:0", app, {.admin = "127.0.0.1:0"});
}

}  // namespace

int main(int argc, char** argv) {
  const char* const workers = std::getenv("WORKERS");  // NOLINT(concurrency-mt-unsafe): there is one thread so far
  return run({.procs = 2, .processes = workers != nullptr ? 2U : 1U},
             [&](const Context& ctx) { return serve(ctx, {argv, static_cast<std::size_t>(argc)}); });
}

// A gateway: each request fans out to all the back ends at once, under one deadline.
//
// When the deadline passes, the caller hangs up or one back end fails, the other calls end, and so do the Contexts of
// the handlers that were serving them.

#include <dunlin/http.hpp>
#include <dunlin/http/json.hpp>

using namespace dunlin;

namespace {

Result<http::Response> fan_out(http::Request& req, const http::Client& client, std::span<char*> back_ends) {
  std::vector<std::string> answers(back_ends.size());
  const std::string target = fmt::format("{}{}{}", req.raw_path(), req.raw_query().empty() ? "" : "?", req.raw_query());
  ErrGroup calls(req.context());
  for (std::size_t i = 0; i < back_ends.size(); ++i) {
    calls.go([&, i](const Context& ctx) -> Result<> {
      Result<http::Reply> reply = client.get(ctx, back_ends[i] + target);
      DUNLIN_TRY(ctx.check());  // the deadline becomes a 504, and a caller that gives up a 499
      if (!reply || reply->status != 200) return http::fail(502, fmt::format("back end {} failed", i + 1));
      answers[i] = std::move(reply->body);
      return {};
    });
  }
  DUNLIN_TRY(calls.wait());
  return http::json(answers);
}

}  // namespace

int main(int argc, char** argv) {
  const std::span<char*> arguments(argv, static_cast<std::size_t>(argc));
  const Result<int> seconds = http::parse_number("seconds", arguments.size() > 3 ? arguments[2] : "", 1, 86'400);
  if (!seconds) {
    write_log("usage: example-gateway ADDRESS SECONDS_PER_REQUEST BACK_END_URL...");
    return 2;
  }
  return run([&](const Context& ctx) -> Result<> {
    const http::Client client;
    http::Router app;
    app.use(http::access_log()).use(http::timeout(std::chrono::seconds(*seconds)));
    app.get("/{path...}", [&](http::Request& req) { return fan_out(req, client, arguments.subspan(3)); });

    net::Listener listener = DUNLIN_TRY(net::listen(ctx, arguments[1]));
    write_log("listening on http://{}", listener.address());
    return http::serve(ctx, std::move(listener), app);
  });
}

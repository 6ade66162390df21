// test-hubs: hubs that are made in every way, in a program with workers. GET /NAME streams one, and POST publishes.
#include <dunlin/http.hpp>

#include <algorithm>
#include <map>

using namespace dunlin;

namespace {

/// Made by the first request that needs it.
const http::Hub& static_hub() {
  static const http::Hub hub;
  return hub;
}

class Hubs {
 public:
  explicit Hubs(const http::Hub& before_fork, const http::Hub& own) {
    if (process_index() == 0) all_["extra"];
    all_["unmatched"];
    all_.emplace("before-fork", before_fork);
    add("first");
    add("second");
    std::vector<std::string> tenants = {"tenant-a", "tenant-b"};
    if (process_index() == 0) std::ranges::reverse(tenants);
    for (const std::string& name : tenants) all_.emplace(name, http::Hub());
    all_.emplace("own", own);
  }

  http::Hub find(const std::string& name) {
    if (name == "static") return static_hub();
    const std::scoped_lock lock(mutex_);
    if (!all_.contains(name)) all_.emplace(name, http::Hub({.name = name.starts_with("named") ? name : ""}));
    return all_.at(name);
  }

 private:
  void add(const std::string& name) { all_.emplace(name, http::Hub({.history = 10})); }

  Mutex mutex_;
  std::map<std::string, http::Hub> all_;
};

}  // namespace

int main(int argc, char** argv) {
  const std::size_t processes = argc > 1 ? std::stoul(argv[1]) : 3;
  const http::Hub before_fork;
  const http::Hub own({.history = 10, .this_process_only = true});
  return run({.procs = 1, .processes = processes}, [&](const Context& ctx) -> Result<> {
    Hubs hubs(before_fork, own);
    http::Router app;
    app.get("/worker", [](http::Request&) { return http::text(fmt::format("{} {}", process_index(), getpid())); });
    app.get("/{hub}",
            [&](http::Request& req) { return hubs.find(std::string(req.param("hub"))).event_stream(req, {"news"}); });
    app.post("/{hub}", [&](http::Request& req) -> Result<http::Response> {
      const std::string_view text = DUNLIN_TRY(req.body());
      DUNLIN_TRY(hubs.find(std::string(req.param("hub"))).publish(req.context(), "news", text));
      return http::text("");
    });
    net::Listener listener = DUNLIN_TRY(net::listen("127.0.0.1:0"));
    write_log("listening on {}", listener.address().to_string());
    return http::serve(ctx, std::move(listener), app);
  });
}

// Reloading a configuration on SIGHUP, with no lock for its readers to park on: example-reload FILE [ADDRESS]

#include <atomic>
#include <dunlin/http.hpp>

using namespace dunlin;

namespace {

struct Config {
  std::string greeting;
};

}  // namespace

int main(int argc, char** argv) {
  return run([&](const Context& ctx) -> Result<> {
    if (argc < 2) return fail(std::errc::invalid_argument, "usage: example-reload FILE [ADDRESS]");

    // A request keeps the snapshot that it took, however many reloads come meanwhile.
    std::atomic<std::shared_ptr<const Config>> config;
    const auto load = [&](const Context& until) -> Result<> {
      std::string text = DUNLIN_TRY(file::read(until, argv[1]));
      config = std::make_shared<const Config>(Config{.greeting = std::move(text)});
      return {};
    };
    DUNLIN_TRY(load(ctx));

    ErrGroup background(ctx);
    background.go([&load, hangups = signals({SIGHUP})](const Context& until) {
      while (hangups.recv(until)) {
        const Result<> loaded = load(until);  // if it fails, the old one stays
        fmt::print(stderr, "{}\n", loaded ? "reloaded" : loaded.error().message());
      }
    });

    net::Listener listener = DUNLIN_TRY(net::listen(ctx, argc > 2 ? argv[2] : "127.0.0.1:8080"));
    fmt::print(stderr, "serving on {}\n", listener.address());
    return http::serve(ctx, std::move(listener), [&](http::Request&) { return http::text(config.load()->greeting); });
  });
}

// Reloading a configuration on SIGHUP: example-reload FILE [ADDRESS]

#include <dunlin/http.hpp>

using namespace dunlin;

namespace {

struct Config {
  std::string greeting;
};

/// A request keeps the snapshot that it took, however many reloads come meanwhile.
/// This is not a `std::atomic<std::shared_ptr>`, because that of g++ 12 leaves a load unordered with the next store.
class CurrentConfig {
 public:
  std::shared_ptr<const Config> snapshot() {
    const std::scoped_lock lock(mutex_);
    return config_;
  }

  /// If it fails, the old one stays.
  Result<> load(const Context& ctx, const char* path) {
    std::string text = DUNLIN_TRY(file::read(ctx, path));
    auto loaded = std::make_shared<const Config>(Config{.greeting = std::move(text)});
    const std::scoped_lock lock(mutex_);
    config_.swap(loaded);
    return {};
  }

 private:
  Mutex mutex_;
  std::shared_ptr<const Config> config_;
};

}  // namespace

int main(int argc, char** argv) {
  return run([&](const Context& ctx) -> Result<> {
    if (argc < 2) return fail(std::errc::invalid_argument, "usage: example-reload FILE [ADDRESS]");

    CurrentConfig config;
    DUNLIN_TRY(config.load(ctx, argv[1]));

    ErrGroup background(ctx.without_cancel());  // or a SIGHUP while the server drains would end the process
    background.go([&, hangups = signals({SIGHUP})](const Context& until) {
      while (hangups.recv(until)) {
        const Result<> loaded = config.load(until, argv[1]);
        write_log("{}", loaded ? "reloaded" : loaded.error().message());
      }
    });

    net::Listener listener = DUNLIN_TRY(net::listen(ctx, argc > 2 ? argv[2] : "127.0.0.1:8080"));
    write_log("serving on {}", listener.address());
    return http::serve(ctx, std::move(listener),
                       [&](http::Request&) { return http::text(config.snapshot()->greeting); });
  });
}

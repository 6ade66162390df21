#include "flags.hpp"

#include <CLI/CLI.hpp>

#include <charconv>
#include <cstdio>
#include <map>

namespace demo {
namespace {

using namespace dunlin;

constexpr int usage_error = 2;

/// Reads "250ms" or "8MiB" as a number of the smallest unit.
double parse_quantity(const std::string& flag, std::string_view text, const std::map<std::string_view, double>& units,
                      std::string_view example) {
  constexpr double largest = 9e18;
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const auto unit = units.find({end, text.end()});
  if (error != std::errc() || unit == units.end() || !(number >= 0 && number * unit->second < largest)) {
    throw CLI::ValidationError(flag, fmt::format("\"{}\" is not {}", text, example));
  }
  return number * unit->second;
}

void add_duration(CLI::App& app, const std::string& flag, Duration& value, Duration least, const std::string& help) {
  const auto parse = [flag, &value, least](const std::string& text) {
    value = Duration(static_cast<Duration::rep>(
        parse_quantity(flag, text, {{"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}},
                       "a duration such as 250ms, 5s or 2m")));
    if (value < least) throw CLI::ValidationError(flag, "it must be above zero");
  };
  app.add_option_function<std::string>(flag, parse, help)
      ->type_name("DURATION")
      ->default_str(fmt::format("{}s", value / 1s));
}

void add_size(CLI::App& app, const std::string& flag, std::size_t& value, const std::string& help) {
  const auto parse = [flag, &value](const std::string& text) {
    value = static_cast<std::size_t>(parse_quantity(
        flag, text, {{"", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}}, "a size such as 65536 or 8MiB"));
  };
  app.add_option_function<std::string>(flag, parse, help)->type_name("BYTES")->default_str(std::to_string(value));
}

CLI::Option* add_path(CLI::App& app, const std::string& flag, file::Path& value, const std::string& kind,
                      const std::string& help) {
  const auto parse = [flag, &value](const std::string& text) {
    if (text.empty()) throw CLI::ValidationError(flag, "the path is empty");
    value = text;
  };
  return app.add_option_function<std::string>(flag, parse, help)->type_name(kind);
}

}  // namespace

std::expected<Flags, int> parse_flags(int argc, char** argv) {
  Flags flags;
  CLI::App app("A small HTTP service on dunlin.", "dunlin-demo");
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.add_option("--listen", flags.listen, "host:port, :port or unix:path")->type_name("ADDR")->capture_default_str();
  app.add_option("--admin", flags.admin, "Serve /metrics and /debug/goroutines here")->type_name("ADDR");
  app.add_option("--procs", flags.runtime.procs, "Goroutines that run at once (default: the CPUs it may use)")
      ->check(CLI::Range(1, 1024));
  const auto set_poller = [&](const std::string& name) {
    const Result<Poller> poller = parse_poller(name);
    if (!poller) throw CLI::ValidationError("--poller", poller.error().message());
    flags.runtime.poller = *poller;
  };
  app.add_option_function<std::string>("--poller", set_poller, "auto, io_uring or epoll")->default_str("auto");
  CLI::Option* cert = add_path(app, "--tls-cert", flags.certificate.cert_file, "FILE", "Speak TLS; SIGHUP reloads it");
  CLI::Option* key = add_path(app, "--tls-key", flags.certificate.key_file, "FILE", "The certificate's key");
  cert->needs(key);
  key->needs(cert);
  add_path(app, "--static", flags.static_root, "DIR", "Serve its files under /static/");
  add_duration(app, "--header-timeout", flags.server.header_timeout, 1ns, "For a request's headers");
  add_duration(app, "--idle-timeout", flags.server.idle_timeout, 1ns, "Between a connection's requests");
  add_duration(app, "--drain-timeout", flags.server.drain_timeout, 0s, "For requests in flight, after SIGTERM");
  add_duration(app, "--drain-delay", flags.server.drain_delay, 0s, "Between SIGTERM and the drain");
  add_size(app, "--max-body", flags.server.max_body, "The largest request body");
  app.add_option("--max-connections", flags.server.max_connections, "More wait (default: what the file limit allows)")
      ->check(CLI::Range(1, 1'000'000'000));
  app.add_flag("--access-log", flags.access_log, "Write a line of JSON to stderr for each request");
  app.add_flag("--lab", flags.lab, "Add the routes that misbehave on purpose");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return std::unexpected(app.exit(help));
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "dunlin-demo: {}\n", error.what());
    return std::unexpected(usage_error);
  }
  return flags;
}

}  // namespace demo

#include "flags.hpp"

#include "demo/flag_types.hpp"

namespace load_tester {
namespace {

using namespace flag_types;

void add_rate(CLI::App& app, const std::string& flag, double& value, const std::string& help) {
  const auto parse = [flag, &value](const std::string& text) {
    value = parse_quantity(flag, text, {{"", 1}, {"/s", 1}}, "a number such as 10000 or 0.5");
    if (value < 0.001 || value > 1e9) throw CLI::ValidationError(flag, "it must be from 0.001 to 1000000000");
  };
  app.add_option_function<std::string>(flag, parse, help)->type_name("PER_SECOND");
}

void add_load_flags(CLI::App& app, Flags& flags) {
  app.add_option("URL", flags.url,
                 "An http://, https://, ws:// or wss:// URL. On a WebSocket, each request is a message");
  add_count(app, "-c,--connections", flags.connections, {1, 1'000'000'000}, "How many connections to open and hold");
  CLI::Option* http2 =
      app.add_flag("--http2", flags.http2, "Use HTTP/2: by ALPN for https, by prior knowledge for http");
  add_count(app, "-m,--streams", flags.streams, {1, 10'000}, "Requests at a time on each connection")->needs(http2);
  add_rate(app, "--rate", flags.rate,
           "Requests a second, over all connections (default: as fast as the server answers)");
  add_duration(app, "--duration", flags.duration, 0s, "How long to send requests, once the connections are open");
  add_rate(app, "--ramp", flags.ramp, fmt::format("Connections to open each second (default: {})", flags.ramp));
  add_duration(app, "--timeout", flags.timeout, 1ns,
               "How long to wait for each connection to open, and for each response");
  add_count(app, "--processes", flags.processes, {1, 4096},
            "How many processes to use (default: as many as ulimit -n requires)");
  app.add_option("--source", flags.source, "Addresses to connect from (default for loopback: as many as it takes)")
      ->type_name("CIDR");
  app.add_flag("--hold", flags.hold, "After the report, keep the connections until SIGINT or SIGTERM");
  app.add_flag("--reset", flags.reset, "Close connections with a TCP reset, which leaves no TIME_WAIT");
}

void add_request_flags(CLI::App& app, Flags& flags) {
  add_path(app, "--requests", flags.requests, "FILE",
           "A JSON file of weighted requests; the other flags give their defaults");
  app.add_option("-X,--method", flags.method, "The request method (default: GET, or POST if there is a body)");
  app.add_option("-H,--header", flags.headers, "A request header, as \"Name: value\"; may be repeated")
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  CLI::Option* body = app.add_option_function<std::string>(
      "--body", [&flags](const std::string& text) { flags.body = text; },
      "The request's body, or the WebSocket message");
  add_path(app, "--body-file", flags.body_file, "FILE", "Read the body or the message from this file")->excludes(body);
  add_path(app, "--cacert", flags.tls.ca_file, "FILE", "CA certificates to trust, in place of the system's");
  app.add_flag("-k,--insecure", flags.tls.insecure_skip_verify, "Accept any certificate");
  add_count(app, "--expect-status", flags.expect_status, {200, 999},
            "The status that each response must have (default: 200 to 399)");
  app.add_option_function<std::string>(
      "--expect-body", [&flags](const std::string& text) { flags.expect_body = text; },
      "The exact body that each response must have");
  app.add_option_function<std::string>(
      "--expect-push", [&flags](const std::string& text) { flags.expect_push = text; },
      "A message that the server must push to each WebSocket, at most --timeout after the load ends");
}

}  // namespace

std::expected<Flags, int> parse_flags(int argc, char** argv) {
  Flags flags;
  CLI::App app(
      "Load-tests an HTTP server. It opens connections and makes one request on each (the ramp), and then sends "
      "requests on them for --duration (the load).",
      "dunlin-load");
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  add_load_flags(app, flags);
  add_request_flags(app, flags);
  const std::vector<CLI::Option*> for_a_run = app.get_options();
  CLI::Option* merge =
      app.add_option("--merge", flags.merge, "Combine these JSON reports, and run no test; - means stdin")
          ->type_name("FILE")
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  app.callback([&] {
    if (flags.merge.empty() && app.count("URL") == 0) throw CLI::RequiredError("URL");
    for (const CLI::Option* option : for_a_run) {
      if (*merge && *option) throw CLI::ExcludesError("--merge", option->get_name());
    }
  });
  app.add_flag("--json", flags.json, "Print the report as one line of JSON");
  add_path(app, "--html", flags.html, "FILE", "Also write the report as an HTML page with charts");
  app.add_flag("-q,--quiet", flags.quiet, "Show no progress");

  if (const std::optional<int> status = parse(app, argc, argv)) return std::unexpected(*status);
  return flags;
}

}  // namespace load_tester

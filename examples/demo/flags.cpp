#include "flags.hpp"

#include "flag_types.hpp"

namespace demo {

using namespace flag_types;

namespace {

/// DUNLIN_IDLE_TIMEOUT stands in for --idle-timeout, and so on.
void read_environment(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    std::string name = "DUNLIN_" + option->get_lnames().front();
    for (char& letter : name) letter = letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
    option->envname(name);
    // A file of variables may have come from Windows, or have spaces at the ends of its lines.
    option->transform([](std::string value) { return CLI::detail::trim(value); });
  }
}

}  // namespace

std::expected<Flags, int> parse_flags(int argc, char** argv) {
  Flags flags;
  CLI::App app("A small HTTP service on dunlin.", "dunlin-demo");
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.add_option("--listen", flags.listen, "Address to listen on: host:port, :port or unix:path")
      ->type_name("ADDR")
      ->capture_default_str();
  app.add_option("--admin", flags.admin, "Serve /metrics and the live page /debug/ at this address")->type_name("ADDR");
  app.add_option("--admin-hosts", flags.admin_hosts,
                 "Host names allowed for /debug/, besides localhost and IP addresses")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  add_count(app, "--procs", flags.runtime.procs, {1, 1024},
            "How many goroutines run in parallel (default: the usable CPUs)");
  add_count(app, "--processes", flags.runtime.processes, {1, 1024},
            "How many worker processes share the port and the CPUs");
  const auto set_poller = [&](const std::string& name) {
    const Result<Poller> poller = parse_poller(name);
    if (!poller) throw CLI::ValidationError("--poller", poller.error().message());
    flags.runtime.poller = *poller;
  };
  app.add_option_function<std::string>("--poller", set_poller, "How to wait for I/O: auto, io_uring or epoll")
      ->default_str("auto");
  CLI::Option* cert = add_path(app, "--tls-cert", flags.certificate.cert_file, "FILE",
                               "Serve HTTPS with this certificate; SIGHUP reloads it");
  CLI::Option* key = add_path(app, "--tls-key", flags.certificate.key_file, "FILE", "The certificate's private key");
  cert->needs(key);
  key->needs(cert);
  add_path(app, "--static", flags.static_root, "DIR", "Serve this folder's files under /static/");
  add_duration(app, "--header-timeout", flags.server.header_timeout, 1ns,
               "How long a client may take to send a request's headers");
  add_duration(app, "--idle-timeout", flags.server.idle_timeout, 1ns,
               "How long a connection may be idle between requests");
  add_duration(app, "--drain-timeout", flags.server.drain_timeout, 0s,
               "How long a shutdown waits for requests in flight");
  add_duration(app, "--drain-delay", flags.server.drain_delay, 0s,
               "How long to serve as usual after SIGTERM, before shutting down");
  add_duration(app, "--ping-interval", flags.websocket.limits.ping_interval, 1ns,
               "Ping a WebSocket client that has been silent for this long");
  add_size(app, "--max-body", flags.server.max_body, "The largest request body");
  add_size(app, "--max-upload", flags.max_upload, "The largest request body for /upload; 0 means use --max-body");
  add_size(app, "--memory-budget", flags.runtime.memory_budget,
           "Memory for buffered bodies and replies; 0 means a third of the memory");
  add_count(app, "--max-connections", flags.server.max_connections, {1, 1'000'000'000},
            "Connection limit of each process (default: what ulimit -n allows)");
  app.add_flag("--access-log", flags.access_log, "Write a line of JSON to stderr for each request");
  app.add_flag("--lab", flags.lab, "Add the routes that misbehave on purpose");
  read_environment(app);
  app.add_flag("--health-check", flags.health_check, "Ask the running demo for /healthz, and exit with 0 or 1");

  if (const std::optional<int> status = parse(app, argc, argv)) return std::unexpected(*status);
  return flags;
}

}  // namespace demo

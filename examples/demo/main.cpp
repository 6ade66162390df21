// dunlin-demo: a service written with the public API alone.
#include <dunlin/http.hpp>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "flags.hpp"
#include "health_check.hpp"
#include "routes.hpp"

using namespace dunlin;

namespace {

Result<http::Router> make_app(const Context& ctx, const demo::Flags& flags) {
  http::Router app;
  if (flags.access_log) app.use(http::access_log());
  demo::add_routes(app);
  app.post("/upload", http::RouteOptions{.max_body = flags.max_upload > 0 ? flags.max_upload : flags.server.max_body},
           demo::upload);
  demo::add_typed_routes(app);
  demo::add_push_routes(app, flags);
  demo::add_front_page(app, flags);
  demo::add_probes(app, ctx);
  if (flags.lab) demo::add_lab_routes(app);
  if (!flags.static_root.empty()) {
    DUNLIN_TRY(file::stat(ctx, flags.static_root / "."));  // a mistyped folder is an error now, and not a 404 later
    app.get("/static/{path...}", http::files(flags.static_root));
  }
  return app;
}

auto list_of_routes(const http::Router& app) {
  auto list = std::make_shared<std::string>();
  for (const http::RouteInfo& route : app.routes()) *list += fmt::format("{} {}\n", route.method, route.pattern);
  return [list](http::Request&) { return http::shared_bytes(list, "text/plain; charset=utf-8"); };
}

std::string url_of(const net::Listener& listener, std::string_view scheme) {
  const net::Address& address = listener.address();
  return address.family() == net::Address::Family::local ? address.to_string()
                                                         : fmt::format("{}://{}", scheme, address);
}

void announce(std::string_view urls, std::size_t processes) {
  const Stats runtime = stats();
  const std::string each = processes > 1 ? fmt::format(" in each of {} processes", processes) : "";
  write_log("dunlin-demo: listening on {} ({}, {} procs{})", urls, to_string(runtime.poller), runtime.procs, each);
}

/// Log rotation and `systemctl reload` send SIGHUP whether or not there is a certificate, and it must not end the demo.
void reload_on_hangup(const Context& ctx, const Receiver<int>& hangups, const std::optional<net::TlsServer>& tls) {
  while (hangups.recv(ctx)) {
    if (!tls) {
      write_log("dunlin-demo: there is no certificate to reload");
      continue;
    }
    const Result<> reloaded = tls->reload(ctx);
    write_log("dunlin-demo: {}", reloaded ? "reloaded the certificate" : reloaded.error().message());
  }
}

Result<> serve(const Context& ctx, const demo::Flags& flags) {
  const http::Telemetry telemetry = DUNLIN_TRY(http::Telemetry::start(ctx, "dunlin-demo"));
  const Receiver<int> hangups = signals({SIGHUP});
  http::ServeOptions options = flags.server;
  if (!flags.certificate.cert_file.empty()) {
    options.tls = DUNLIN_TRY(net::TlsServer::load(ctx, {.certificates = {flags.certificate}}));
  }
  const http::Router app = DUNLIN_TRY(make_app(ctx, flags));
  http::AdminOptions admin_options{.debug = {.hosts = flags.admin_hosts}};
  if (flags.lab) admin_options.debug.actions = demo::lab_actions();
  http::Router admin = http::admin(std::move(admin_options));
  admin.get("/", [](http::Request&) { return http::redirect("debug/"); });
  admin.get("/routes", list_of_routes(app));
  demo::add_probes(admin, ctx);

  net::Listener listener = DUNLIN_TRY(net::listen(ctx, flags.listen));
  std::string urls = url_of(listener, options.tls ? "https" : "http");

  // These go on through the drain, and end when this function returns.
  ErrGroup helpers(ctx.without_cancel());
  if (!flags.admin.empty()) {
    net::Listener admin_listener = DUNLIN_TRY(net::listen(ctx, flags.admin));
    urls += ", admin on " + url_of(admin_listener, "http");
    helpers.go([&admin, taken = std::move(admin_listener)](const Context& until) mutable {
      return http::serve(until, std::move(taken), admin,
                         {.drain_timeout = 1s, .metrics = false, .priority = Priority::critical, .tracing = false});
    });
  }
  helpers.go([&](const Context& until) { reload_on_hangup(until, hangups, options.tls); });

  if (process_index() == 0) announce(urls, flags.runtime.processes);
  return http::serve(ctx, std::move(listener), app, options);
}

}  // namespace

int main(int argc, char** argv) {
  const auto flags = demo::parse_flags(argc, argv);
  if (!flags) return flags.error();
  if (flags->health_check) return demo::check_health(argc > 2 ? *flags : demo::flags_of_container(argv[0], *flags));
  unsetenv("DUNLIN_POLLER");  // NOLINT(concurrency-mt-unsafe): it has been read, and must not override --poller auto
  return run(flags->runtime, [&](const Context& ctx) { return serve(ctx, *flags); });
}

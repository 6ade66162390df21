// dunlin-demo: a service written with the public API alone.
#include <dunlin/http.hpp>

#include <cstdio>

#include "flags.hpp"
#include "routes.hpp"

using namespace dunlin;

namespace {

Result<> serve(const Context& ctx, const demo::Flags& flags) {
  http::Router app;
  demo::add_routes(app);
  if (flags.lab) demo::add_lab_routes(app);

  net::Listener listener = DUNLIN_TRY(net::listen(ctx, flags.listen));
  const bool has_url = listener.address().family() != net::Address::Family::local;
  const Stats runtime = stats();
  fmt::print(stderr, "dunlin-demo: listening on {}{} ({}, {} procs)\n", has_url ? "http://" : "", listener.address(),
             to_string(runtime.poller), runtime.procs);
  return http::serve(ctx, std::move(listener), app, flags.server);
}

}  // namespace

int main(int argc, char** argv) {
  const auto flags = demo::parse_flags(argc, argv);
  if (!flags) return flags.error();
  return run(flags->runtime, [&](const Context& ctx) { return serve(ctx, *flags); });
}

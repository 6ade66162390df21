#include "health_check.hpp"

#include <fstream>
#include <vector>

namespace demo {

using namespace dunlin;

namespace {

constexpr Duration patience = 2s;

Result<> ask_for_health(const Context& ctx, const Flags& flags) {
  // The admin listener answers even when the other is at its limit.
  const std::string& listener = flags.admin.empty() ? flags.listen : flags.admin;
  const std::string address = listener.starts_with(':') ? "127.0.0.1" + listener : listener;
  net::Conn conn = DUNLIN_TRY(net::dial(ctx, address));
  if (flags.admin.empty() && !flags.certificate.cert_file.empty()) {
    // The certificate is for the name that clients use, and this asks nothing but whether the server answers.
    const net::TlsClient tls = DUNLIN_TRY(net::TlsClient::load(ctx, {.insecure_skip_verify = true}));
    conn = DUNLIN_TRY(tls.connect(ctx, std::move(conn), "localhost"));
  }
  DUNLIN_TRY(conn.write(ctx, "GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"));
  const std::string status = DUNLIN_TRY(net::Reader(conn).read_line(ctx));
  if (status.starts_with("HTTP/1.1 200 ")) return {};
  return fail(std::errc::protocol_error, fmt::format("{} answered {:?}", address, status));
}

}  // namespace

Flags flags_of_container(std::string_view program, const Flags& own) {
  std::vector<std::string> arguments;
  std::ifstream command_line("/proc/1/cmdline");
  for (std::string each; std::getline(command_line, each, '\0');) arguments.push_back(each);
  std::vector<char*> argv;
  for (std::string& each : arguments) {
    if (!argv.empty() || each == program) argv.push_back(each.data());  // past the init of `docker run --init`
  }
  return argv.empty() ? own : parse_flags(static_cast<int>(argv.size()), argv.data()).value_or(own);
}

int check_health(const Flags& server) {
  return run({.procs = 1, .poller = Poller::epoll}, [&](const Context& ctx) -> Result<> {
    const Result<> healthy = ask_for_health(ctx.with_timeout(patience), server);
    return healthy ? healthy : fail(healthy.error().wrap("health check"));
  });
}

}  // namespace demo

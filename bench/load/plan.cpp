#include "plan.hpp"

#include <dunlin/core/stats.hpp>
#include <dunlin/core/utf8.hpp>
#include <dunlin/net/dial.hpp>
#include <dunlin/net/resolve.hpp>

#include <strings.h>

#include <algorithm>

#include "preflight.hpp"
#include "request_file.hpp"
#include "sources.hpp"

namespace load_tester {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

Result<http::Headers> parse_headers(const std::vector<std::string>& lines) {
  http::Headers headers;
  for (const std::string_view line : lines) {
    const std::size_t colon = line.find(':');
    const std::string_view name = trimmed(line.substr(0, colon));
    if (colon == line.npos || !http::Headers::is_name(name) || line.find_first_of("\r\n") != line.npos) {
      return fail(std::errc::invalid_argument, fmt::format("--header: {:?} is not \"Name: value\"", line));
    }
    headers.add(name, trimmed(line.substr(colon + 1)));
  }
  return headers;
}

Result<> plan_requests(const Context& ctx, Plan& plan) {
  const Flags& flags = plan.flags;
  if (flags.expect_push) return fail(std::errc::invalid_argument, "--expect-push needs a ws:// or wss:// URL");
  RequestSpec spec{.url = plan.url,
                   .method = flags.method,
                   .body = flags.body,
                   .expect_status = flags.expect_status,
                   .expect_body = flags.expect_body};
  spec.headers = DUNLIN_TRY(parse_headers(flags.headers));
  if (!flags.body_file.empty()) spec.body = DUNLIN_TRY(file::read(ctx, flags.body_file));
  if (!flags.requests.empty()) {
    plan.mix = DUNLIN_TRY(read_request_file(ctx, flags.requests, spec, flags.http2));
  } else if (const Result<> added = plan.mix.add(std::move(spec), flags.http2); !added) {
    return fail(added.error().wrap("--method"));
  }
  plan.method = plan.mix.methods();
  return {};
}

Result<> plan_websocket(const Context& ctx, Plan& plan) {
  constexpr std::size_t largest_reply = std::size_t{64} << 20;
  const Flags& flags = plan.flags;
  if (!flags.method.empty() || flags.expect_status != 0 || flags.http2 || !flags.requests.empty()) {
    return fail(std::errc::invalid_argument,
                "--http2, --requests, --method and --expect-status cannot be used with a WebSocket URL");
  }
  plan.method = "WebSocket";
  plan.message = flags.body.value_or("Hello, World!");
  if (!flags.body_file.empty()) plan.message = DUNLIN_TRY(file::read(ctx, flags.body_file));
  plan.is_binary = !is_utf8(plan.message);

  http::WebSocketClientOptions& options = plan.websocket.emplace();
  options.headers = DUNLIN_TRY(parse_headers(flags.headers));
  options.handshake_timeout = flags.timeout;
  // It answers pings, but sends none: the load is what was asked for, and no more.
  options.limits = {.max_message = largest_reply, .ping_interval = Duration::max(), .write_timeout = flags.timeout};
  return {};
}

/// One of a name's addresses, so that the run measures one server. IPv4 goes first: its loopback has many sources.
Result<net::Address> choose_peer(const Context& ctx, const Plan& plan) {
  std::vector<net::Address> addresses = DUNLIN_TRY(net::resolve(ctx, plan.url.address));
  const auto wanted = plan.flags.source.contains(':') ? net::Address::Family::ipv6 : net::Address::Family::ipv4;
  const auto preferred = std::ranges::find(addresses, wanted, &net::Address::family);
  if (preferred != addresses.end()) std::iter_swap(preferred, addresses.begin());
  if (addresses.size() == 1 || !plan.flags.source.empty()) return addresses.front();
  const Result<net::Conn> trial = net::dial(ctx.with_timeout(plan.flags.timeout), addresses);
  return trial ? trial->remote_address() : addresses.front();
}

}  // namespace

Result<Plan> make_plan(const Context& ctx, Flags flags) {
  Plan plan;
  plan.flags = std::move(flags);
  const bool is_websocket = strncasecmp(std::string(trimmed(plan.flags.url)).c_str(), "ws", 2) == 0;
  plan.url = DUNLIN_TRY((is_websocket ? http::Url::parse_websocket : http::Url::parse)(plan.flags.url));
  DUNLIN_TRY(is_websocket ? plan_websocket(ctx, plan) : plan_requests(ctx, plan));
  if (plan.url.secure) {
    plan.flags.tls.protocols = {plan.flags.http2 ? "h2" : "http/1.1"};
    plan.flags.tls.handshake_timeout = plan.flags.timeout;
    plan.tls = DUNLIN_TRY(net::TlsClient::load(ctx, plan.flags.tls));
  }
  plan.peer = DUNLIN_TRY(choose_peer(ctx, plan));

  const Resources resources = DUNLIN_TRY(Resources::read(ctx));
  plan.processes = DUNLIN_TRY(count_processes(plan.flags, resources));
  plan.procs = std::min((stats().procs + plan.processes - 1) / plan.processes,
                        plan.share(plan.flags.connections, 0) * plan.flags.streams);
  DUNLIN_TRY(check_memory(plan.flags, plan.url.secure, plan.peer.is_loopback(), resources));
  plan.sources = DUNLIN_TRY(choose_sources(plan.flags, plan.peer, resources.ports));
  DUNLIN_TRY(check_ports(plan.flags, plan.sources.size(), resources));

  // A path that cannot be written is an error now, and not after the run.
  if (!plan.flags.html.empty()) DUNLIN_TRY(file::open(ctx, plan.flags.html, {.write = true, .create = true}));
  return plan;
}

}  // namespace load_tester

// The routes of the live page. Every link in it is relative, so it works under any prefix and behind a proxy.
#include <dunlin/http/admin.hpp>
#include <dunlin/http/json.hpp>

#include <embedded/debug_page.hpp>
#include <stdexcept>

#include "handlers/admin/probes.hpp"
#include "message/failure.hpp"
#include "message/origin.hpp"
#include "message/syntax.hpp"

namespace dunlin::http {
namespace {

/// A page of another origin cannot send it without a preflight, so it cannot press the buttons.
constexpr std::string_view action_header = "X-Dunlin-Action";

/// In lower case, without a port, brackets or a final dot.
std::string bare_host(std::string_view authority) {
  const bool is_ipv6 = authority.starts_with('[');
  if (is_ipv6) authority.remove_prefix(1);
  std::string_view host = authority.substr(0, authority.find(is_ipv6 ? ']' : ':'));
  if (host.ends_with('.')) host.remove_suffix(1);
  return detail::in_lower_case(host);
}

/// Another site may link to the page. It may not fetch from it, even if the program's `cors` would let it.
bool is_fetched_by_another_site(const Request& request) {
  const Headers& headers = request.headers();
  if (request.method() == "GET" && headers.get("Sec-Fetch-Mode") == "navigate") return false;
  const std::optional<std::string_view> public_host = headers.get("X-Forwarded-Host");
  const bool is_own_behind_proxy =
      public_host && headers.get("Origin").value_or("").ends_with(fmt::format("//{}", *public_host));
  return detail::is_cross_origin(request) && !is_own_behind_proxy;
}

/// A site can point its own name at a private address. Its pages then count as this one's origin, and only the name of
/// the host tells them apart. No site owns an IP address or localhost.
MiddlewareFunction only_for_hosts(std::vector<std::string> names) {
  for (std::string& name : names) name = bare_host(name);
  names.emplace_back("localhost");
  return [names = std::move(names)](Request& request, Next next) {
    const std::string_view forwarded = request.headers().get("X-Forwarded-Host").value_or("localhost");
    for (const std::string_view given : {request.host(), forwarded}) {
      const std::string host = bare_host(given);
      if (std::ranges::count(names, host) != 0 || net::Address::parse(fmt::format("[{}]:0", host))) continue;
      constexpr std::string_view advice = "use an IP address or localhost, or list the name in DebugOptions::hosts";
      return detail::status_response(403, fmt::format("this page is not served for the host {:?}: {}", host, advice));
    }
    return is_fetched_by_another_site(request) ? detail::status_response(403, "another site may not use this page")
                                               : next(request);
  };
}

Response page_part(std::string_view type, std::string_view body) {
  return {.headers = {{"Content-Type", fmt::format("{}; charset=utf-8", type)},
                      {"Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"},
                      {"Cache-Control", "no-cache"}},
          .body = std::string(body)};
}

Response show_page(Request& request) {
  const std::string_view path = request.raw_path();
  if (path.ends_with('/')) return page_part("text/html", detail::debug_page::index_html);
  return redirect(fmt::format(".{}/", path.substr(path.rfind('/'))));
}

Result<Response> run_action(const DebugAction& action, Request& request) {
  if (!request.headers().contains(action_header))
    return fail(403, fmt::format("the header {} is missing", action_header));
  const Result<> outcome = action.run(request.context());
  if (!outcome) return fail(status_of(outcome.error()), outcome.error().message());
  return Response{.status = 204};
}

}  // namespace

Router debug(DebugOptions options) {
  Router routes;
  boost::json::array labels;
  for (DebugAction& action : options.actions) {
    if (!action.run) throw std::invalid_argument(fmt::format("the action {:?} has no function", action.label));
    const std::string path = fmt::format("/actions/{}", labels.size());
    labels.emplace_back(action.label);
    routes.post(path, [taken = std::move(action)](Request& request) { return run_action(taken, request); });
  }
  routes.get("/", show_page);
  routes.get("/page.css", [](Request& /*request*/) { return page_part("text/css", detail::debug_page::page_css); });
  namespace page = detail::debug_page;
  for (const auto& [path, text] :
       {std::pair("/page.js", page::page_js), {"/common.js", page::common_js}, {"/requests.js", page::requests_js}}) {
    routes.get(path, [script = text](Request& /*request*/) { return page_part("text/javascript", script); });
  }
  detail::add_probes(routes, labels);

  // As a group, so that the check stays with these routes wherever they are mounted.
  routes.use(only_for_hosts(std::move(options.hosts)));
  Router guarded;
  guarded.group("", std::move(routes), {.priority = Priority::critical});
  return guarded;
}

}  // namespace dunlin::http

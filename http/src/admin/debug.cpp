// The routes of the live page. Every link in it is relative, so it works under any prefix and behind a proxy.
#include <dunlin/core/stats.hpp>
#include <dunlin/http/admin.hpp>
#include <dunlin/http/json.hpp>

#include <embedded/debug_page.hpp>
#include <stdexcept>

#include "admin/live_state.hpp"

namespace dunlin::http {
namespace {

/// A page of another origin cannot send it without a preflight, so it cannot press the buttons.
constexpr std::string_view action_header = "X-Dunlin-Action";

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
  if (!request.headers().contains(action_header)) return fail(403, fmt::format("{} is missing", action_header));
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
  routes.get("/page.js",
             [](Request& /*request*/) { return page_part("text/javascript", detail::debug_page::page_js); });
  routes.get("/state", [labels, state = std::make_unique<detail::LiveState>()](Request& /*request*/) {
    boost::json::object figures = state->read();
    figures["actions"] = labels;
    return json(figures);
  });
  routes.get("/goroutines", [](Request& /*request*/) { return text(dump_goroutines()); });
  return routes;
}

}  // namespace dunlin::http

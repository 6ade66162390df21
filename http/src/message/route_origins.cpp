#include "message/route_origins.hpp"

#include <algorithm>
#include <atomic>

#include "core/internal/triage.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"

namespace dunlin::http::detail {
namespace {

/// Nobody has given up after a shorter wait than this.
constexpr Duration shortest_patience = 20ms;

bool is_probe(const http::Request& request) {
  const std::string_view route = request.route();
  const std::string_view name = route.empty() ? request.raw_path() : route.substr(route.rfind('/'));
  return name == "/healthz" || name == "/readyz" || name == "/livez";
}

/// A FIN that came with its request may be from a client such as `nc`, which goes on reading. So it counts only after a
/// long wait.
bool caller_has_gone(const http::Request& request, Presence at_first, Duration waited) {
  const Presence presence = RequestAccess::caller(request).presence();
  if (waited > Triage::longest_fresh_wait && (presence != Presence::present || RequestAccess::is_overdue(request))) {
    return true;
  }
  return waited > shortest_patience && (presence == Presence::gone || presence != at_first);
}

[[gnu::noinline]] Refusal await_turn(http::Request& request, OriginId id, std::optional<Priority> priority) {
  RequestHead& head = RequestAccess::head(request);
  if (const bool queues = must_wait_for_turn(id, head.waited); queues || head.waited > shortest_patience) {
    const Presence at_first = RequestAccess::caller(request).presence();
    if (caller_has_gone(request, at_first, head.waited)) return Refusal::caller_gone;
    if (!priority) priority = is_probe(request) ? Priority::critical : head.priority;
    const bool has_turn = !queues || wait_for_turn(id, *priority, head.waited);
    if (caller_has_gone(request, at_first, head.waited)) return Refusal::caller_gone;
    if (!has_turn) return Refusal::overload;
  }
  return enter_route(id, [&] { return request.context(); }) ? Refusal::none : Refusal::no_thread;
}

}  // namespace

bool RouteOrigins::enter(http::Request& request, std::string_view route, std::optional<Priority> priority) const {
  static constexpr std::array<std::string_view, 7> common = {"GET",    "POST",  "HEAD",   "PUT",
                                                             "DELETE", "PATCH", "OPTIONS"};
  const std::string_view method = request.method();
  const auto index = method == "GET" ? 0 : static_cast<std::size_t>(std::ranges::find(common, method) - common.begin());
  const std::atomic_ref known(ids_[index]);
  OriginId id = known.load(std::memory_order_acquire);
  if (id == 0) [[unlikely]] {
    // A client can make up any number of methods.
    id = origin_named(fmt::format("{} {}", index < common.size() ? method : "OTHER", route));
    const bool is_probes_route = !request.route().empty() && is_probe(request);
    if (priority.value_or(is_probes_route ? Priority::critical : RequestAccess::head(request).priority) ==
        Priority::critical) {
      mark_as_critical(id);
    }
    known.store(id, std::memory_order_release);
  }
  if (request.waited() <= shortest_patience && try_enter_route(id)) [[likely]]
    return true;
  return (RequestAccess::refusal(request) = await_turn(request, id, priority)) == Refusal::none;
}

http::Response refusal_of(http::Request& request) {
  switch (RequestAccess::refusal(request)) {
    case Refusal::caller_gone: return status_response(http::status_hung_up);
    case Refusal::no_thread: return busy_response("the server has no thread for this request");
    default: return busy_response("the server is overloaded");
  }
}

}  // namespace dunlin::http::detail

#include "routing/dispatch.hpp"

#include <dunlin/core/defer.hpp>

#include <algorithm>

#include "message/access.hpp"

namespace dunlin {
namespace http::detail {

Dispatch::Dispatch(const http::Request& request, const MiddlewareChain& outermost, const Guards& guards,
                   const Route* route, HandlerRef last)
    : scope{.pattern = route != nullptr ? std::string_view(route->pattern) : "", .path = request.raw_path()},
      handler(last) {
  const auto append = [this](const MiddlewareChain& chain, ParameterScope its_scope) {
    for (const auto& middleware : chain) {
      // A mount inside a group has the group's middleware too.
      const bool is_new = std::ranges::find(steps, middleware.get(), &Step::middleware) == steps.end();
      if (is_new) steps.push_back({middleware.get(), its_scope});
    }
  };
  auto guard = guards.matches.begin();
  const auto append_guards_up_to = [&](Rank rank) {
    for (; guard != guards.matches.end() && guard->mount->rank <= rank; ++guard) {
      append(guard->mount->middleware, {.pattern = guard->mount->prefix, .path = guard->path});
    }
  };

  append(outermost, scope);
  for (const Route::Group& group : route != nullptr ? std::span(route->groups) : std::span<const Route::Group>()) {
    append_guards_up_to(group.rank);
    append(group.middleware, scope);
  }
  append_guards_up_to({.depth = SIZE_MAX});
  first_own_step = steps.size();
  if (route != nullptr) append(route->middleware, scope);
}

http::Response Dispatch::run(http::Request& request, std::size_t position) const {
  if (RequestAccess::refusal(request) != Refusal::none) [[unlikely]] {
    while (position != steps.size() && !steps[position].middleware->sees_refusals) ++position;
  }
  const bool is_last = position == steps.size();
  const ParameterScope*& present = RequestAccess::scope(request);
  const Defer restore([&, outer = present] { present = outer; });
  present = is_last ? &scope : &steps[position].scope;

  if (position == first_own_step) RequestAccess::has_route_timeout(request) = false;
  if (is_last) return respond_or_recover(handler, request);
  const http::Next next(*this, position + 1);
  return respond_or_recover([&](http::Request& passed) { return steps[position].middleware->call(passed, next); },
                            request);
}

}  // namespace http::detail

http::Response http::Next::operator()(Request& request) const {
  return dispatch_->run(request, position_);
}

}  // namespace dunlin

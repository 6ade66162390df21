// The middleware that needs only a few lines.
#include <dunlin/core/semaphore.hpp>
#include <dunlin/http/middleware.hpp>

#include <stdexcept>

#include "core/internal/request_scope.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/random_token.hpp"
#include "message/syntax.hpp"
#include "message/time_limit.hpp"

namespace dunlin::http {
namespace {

bool is_acceptable_id(std::string_view id) noexcept {
  constexpr std::size_t longest = 128;
  return !id.empty() && id.size() <= longest && std::ranges::all_of(id, [](char c) {
    return detail::is_alphanumeric(c) || std::string_view("-_.:=+/").contains(c);
  });
}

}  // namespace

MiddlewareFunction timeout(Duration limit) {
  if (limit <= 0s) throw std::invalid_argument("http::timeout must be above zero");
  return [limit](Request& request, Next next) {
    return detail::RequestAccess::has_route_timeout(request) ? next(request)
                                                             : detail::respond_within(limit, next, request);
  };
}

MiddlewareFunction request_id() {
  return detail::SeesRefusals{[](Request& request, Next next) {
    constexpr std::string_view name = "X-Request-Id";
    std::string id(request.headers().get(name).value_or(""));
    if (!is_acceptable_id(id)) id = detail::random_token();
    request.headers().set(name, id);  // also the caller's own, which it could otherwise keep from an upstream
    detail::note_request_id(id);
    request.set_context(request.context().with_value(request_id_key, id));
    Response response = next(request);
    response.headers.set(name, id);
    return response;
  }};
}

MiddlewareFunction max_in_flight(std::size_t most) {
  if (most == 0) throw std::invalid_argument("http::max_in_flight must be above zero");
  return [places = std::make_shared<Semaphore>(most)](Request& request, Next next) {
    if (!places->try_acquire()) return detail::busy_response("the server is busy");
    request.on_finish([places](const Delivery& /*delivery*/) { places->release(); });
    return next(request);
  };
}

}  // namespace dunlin::http

#include "message/route_origins.hpp"

#include <algorithm>
#include <atomic>

#include "message/failure.hpp"

namespace dunlin::http::detail {

bool RouteOrigins::enter(const http::Request& request, std::string_view route) const {
  static constexpr std::array<std::string_view, 7> common = {"GET",    "POST",  "HEAD",   "PUT",
                                                             "DELETE", "PATCH", "OPTIONS"};
  const std::string_view method = request.method();
  const auto index = method == "GET" ? 0 : static_cast<std::size_t>(std::ranges::find(common, method) - common.begin());
  const std::atomic_ref known(ids_[index]);
  OriginId id = known.load(std::memory_order_acquire);
  if (id == 0) [[unlikely]] {
    // A client can make up any number of methods.
    id = origin_named(fmt::format("{} {}", index < common.size() ? method : "OTHER", route));
    known.store(id, std::memory_order_release);
  }
  return enter_route(id, [&] { return request.context(); });
}

http::Response RouteOrigins::no_thread() {
  http::Response response = status_response(503, "the server has no thread for this request");
  response.headers.add("Retry-After", "1");
  return response;
}

}  // namespace dunlin::http::detail

#include <dunlin/http/json.hpp>
#include <dunlin/http/middleware.hpp>

#include "message/media_type.hpp"
#include "message/syntax.hpp"

namespace dunlin::http {
namespace {

bool is_plain_error(const Response& response) {
  const std::string_view type = detail::without_parameters(response.headers.get("Content-Type").value_or(""));
  return response.status >= 400 && !response.stream && detail::equal_in_any_case(type, "text/plain") &&
         !response.headers.contains("Content-Encoding");
}

}  // namespace

MiddlewareFunction json_errors() {
  return detail::SeesRefusals{[](Request& request, Next next) {
    Response response = next(request);
    if (!is_plain_error(response)) return response;
    if (response.body.ends_with('\n')) response.body.pop_back();
    response.body = json({{"error", response.body}}).body;
    response.headers.remove("Content-Length").set("Content-Type", "application/json");
    return response;
  }};
}

}  // namespace dunlin::http

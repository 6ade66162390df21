#include <dunlin/http/form.hpp>
#include <dunlin/http/json.hpp>

#include "content/problem.hpp"
#include "message/access.hpp"
#include "message/media_type.hpp"
#include "message/origin.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

bool is_json_type(std::string_view field) {
  const std::string type = in_lower_case(without_parameters(field));
  return type == "application/json" ||
         (type.starts_with("application/") && type.ends_with("+json") && !type.contains(','));
}

}  // namespace

Result<> refuse_forged_json(const http::Request& request) {
  if (request.method() != "POST" || is_json_type(request.headers().get("Content-Type").value_or("")) ||
      !may_be_forged(request)) {
    return {};
  }
  return http::fail(415, "JSON from a page of another origin needs Content-Type: application/json");
}

Result<std::string_view> json_body(http::Request& request) {
  DUNLIN_TRY(refuse_forged_json(request));
  return http::read_content(request);
}

http::Response json_response(std::string text, int status) {
  return {status, HeadersAccess::constant("Content-Type: application/json\r\n"), std::move(text)};
}

http::Response problem_response(int status, std::string_view detail, std::span<const FieldProblem> fields) {
  boost::json::object problem = {{"title", http::reason_phrase(status)}, {"status", status}, {"detail", detail}};
  boost::json::array errors;
  for (const auto& [source, fault] : fields) {
    boost::json::object error = {{"in", source}, {"field", fault.field}, {"detail", fault.complaint}};
    if (source == "body") error["pointer"] = fault.pointer;
    errors.push_back(std::move(error));
  }
  if (!errors.empty()) problem["errors"] = std::move(errors);
  return {status,
          HeadersAccess::constant("Content-Type: application/problem+json\r\nX-Content-Type-Options: nosniff\r\n"),
          encode_json_text(problem)};
}

}  // namespace dunlin::http::detail

// Refusals for the clients of a JSON service.
#pragma once

#include <dunlin/detail/json_reader.hpp>
#include <dunlin/http/response.hpp>

#include <span>

namespace dunlin::http::detail {

struct FieldProblem {
  std::string_view source;  // "path", "query", "header", "cookie" or "body"
  JsonFault fault;
};

/// An `application/problem+json` (RFC 9457).
http::Response problem_response(int status, std::string_view detail, std::span<const FieldProblem> fields = {});

/// Fails for a POST that a page of another origin could send without the server's permission.
Result<> refuse_forged_json(const http::Request& request);

}  // namespace dunlin::http::detail

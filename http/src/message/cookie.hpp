#pragma once

#include <dunlin/detail/http_namespace.hpp>
#include <dunlin/http/query.hpp>

namespace dunlin::http::detail {

/// Adds those of one Cookie header. Nothing is an error: another program's odd cookie must not cost a user ours.
void parse_cookies(std::string_view field, http::Query& cookies);

}  // namespace dunlin::http::detail

#pragma once

#include <dunlin/http/query.hpp>

namespace dunlin::detail {

/// Adds those of one Cookie header. Nothing is an error: another program's odd cookie must not cost a user ours.
void parse_cookies(std::string_view field, http::Query& cookies);

}  // namespace dunlin::detail

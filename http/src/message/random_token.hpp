#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <string>

namespace dunlin::http::detail {

/// 32 hex digits that will not come up again. They are not secret.
std::string random_token();

}  // namespace dunlin::http::detail

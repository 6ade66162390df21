#pragma once

#include <dunlin/detail/net_namespace.hpp>

namespace dunlin::http::detail {
using namespace net::detail;
using dunlin::fail;  // so that an error with a status is always written `http::fail`
}  // namespace dunlin::http::detail

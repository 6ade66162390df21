#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/net/address.hpp>

#include <string>
#include <vector>

namespace dunlin::net::detail {

/// The addresses of a name, with port zero. It parks, and fails with the context's error when that ends.
Result<std::vector<net::Address>> look_up(const Context& ctx, const std::string& host);

}  // namespace dunlin::net::detail

#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/net/address.hpp>

namespace dunlin::net::detail {

/// Runs a raw server's handler, and logs or counts its panic or its error. Returns whether it succeeded.
bool run_handler(const net::Address& remote, FunctionRef<Result<>()> handler);

}  // namespace dunlin::net::detail

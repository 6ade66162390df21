/// @file
/// `resolve`: looking up host names.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/net/address.hpp>

#include <vector>

namespace dunlin::net {

/// Returns the addresses of `host:port`, the best first. The list is never empty.
///
/// For a name, `resolve` waits while `getaddrinfo` runs on an extra thread. If `ctx` is cancelled first, it abandons
/// the look-up and fails with the context's error. Callers that want the same name at the same time share one look-up.
/// A numeric address, or a Unix socket's, is returned without waiting.
[[nodiscard]] Result<std::vector<Address>> resolve(const Context& ctx, std::string_view address);

/// Returns the category of the error from a failed look-up. The error's code is that of `getaddrinfo`, such as
/// `EAI_NONAME`.
[[nodiscard]] const std::error_category& resolver_category() noexcept;

}  // namespace dunlin::net

#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/net/address.hpp>

#include <vector>

namespace dunlin::net {

/// The addresses of "host:port", the best first; never none. A name goes to `getaddrinfo` on an extra M, which is
/// abandoned when the context ends. Callers that want one name at the same time share one look-up.
/// An address that is numeric, or of a Unix socket, is returned without parking.
[[nodiscard]] Result<std::vector<Address>> resolve(const Context& ctx, std::string_view address);

/// The category of a failed look-up. The code is that of `getaddrinfo`, such as EAI_NONAME.
[[nodiscard]] const std::error_category& resolver_category() noexcept;

}  // namespace dunlin::net

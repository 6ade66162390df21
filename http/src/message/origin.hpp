// Which site's page a browser's request comes from (RFC 6454).
#pragma once

#include <dunlin/http/request.hpp>

#include <string>
#include <string_view>

namespace dunlin::http::detail {

/// As a browser writes it: in lower case, and with neither a slash nor the scheme's usual port.
[[nodiscard]] std::string normal_origin(std::string_view text);

/// Whether `origin` is that of the host which `request` was sent to.
[[nodiscard]] bool is_own_origin(std::string_view origin, const http::Request& request);

/// Whether a page of another origin had a browser send `request`.
[[nodiscard]] bool is_cross_origin(const http::Request& request);

/// Whether it is also of a method that may change something, and no middleware trusts that origin.
[[nodiscard]] bool may_be_forged(const http::Request& request);
/// A 403 if so.
[[nodiscard]] Result<> refuse_if_forged(const http::Request& request);

}  // namespace dunlin::http::detail

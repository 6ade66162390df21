// The few uses of OpenSSL that credentials share.
#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace dunlin::http::detail {

/// A key for HMAC-SHA256 must be as long as its output (RFC 7518, section 3.2).
inline constexpr std::size_t shortest_hmac_key = 32;

std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);
/// In constant time. The sizes are no secret.
bool are_equal_digests(std::string_view a, std::string_view b) noexcept;

/// With no padding.
std::string in_base64url(std::string_view bytes);
/// Takes either alphabet, with or without padding.
std::optional<std::string> from_base64(std::string_view text);

inline const unsigned char* bytes_of(std::string_view text) noexcept {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace dunlin::http::detail

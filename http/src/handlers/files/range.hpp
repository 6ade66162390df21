// The Range header (RFC 9110, section 14).
#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace dunlin::http::detail {

struct ByteRange {
  friend bool operator==(const ByteRange&, const ByteRange&) = default;

  std::uint64_t offset;
  std::uint64_t size;
};

inline constexpr std::size_t most_ranges = 32;

/// The ranges that a file of `size` bytes can satisfy, which may be none. Nothing if the header is to be ignored: it is
/// malformed, has too many ranges, or asks for more bytes than the whole file has.
std::optional<std::vector<ByteRange>> parse_ranges(std::string_view field, std::uint64_t size);

}  // namespace dunlin::http::detail

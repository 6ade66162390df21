#pragma once

#include <dunlin/http/response.hpp>

#include "core/internal/file_serving.hpp"

namespace dunlin::http::detail {

/// Up to this size, a file is read and leaves with its headers in one write.
inline constexpr std::uint64_t largest_file_in_memory = std::uint64_t{32} << 10;

/// The answer to a GET or a HEAD of an open file: all of it, some ranges, or a 304, 412 or 416.
Result<http::Response> respond_with_file(const Context& ctx, const http::Headers& asked, FoundFile found,
                                         std::string_view content_type);

}  // namespace dunlin::http::detail

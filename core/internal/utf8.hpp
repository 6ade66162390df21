#pragma once

#include <dunlin/core/utf8.hpp>

#include <optional>
#include <string_view>

namespace dunlin::detail {

/// How much of `text` is whole characters, if it is UTF-8 that may be cut short; otherwise nothing.
std::optional<std::size_t> measure_utf8(std::string_view text) noexcept;

}  // namespace dunlin::detail

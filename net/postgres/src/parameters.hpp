#pragma once

#include <dunlin/core/utf8.hpp>
#include <dunlin/postgres/detail/parameters.hpp>

namespace dunlin::postgres::detail {

/// Whether `text` gives the same bytes as a `text` and as a `bytea`, which reads a backslash as an escape.
inline bool suits_any_type(std::string_view text) noexcept {
  return !text.contains('\\') && !text.contains('\0') && is_utf8(text);
}

}  // namespace dunlin::postgres::detail

#pragma once

#include <string>

namespace dunlin::detail {

/// Replaces each byte that is not part of valid UTF-8 with U+FFFD.
std::string scrub_utf8(std::string text);

}  // namespace dunlin::detail

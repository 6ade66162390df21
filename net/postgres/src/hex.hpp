#pragma once

#include <boost/algorithm/hex.hpp>
#include <iterator>
#include <string>
#include <string_view>

namespace dunlin::postgres::detail {

inline std::string to_hex(std::string_view bytes) {
  std::string digits;
  digits.reserve(2 * bytes.size());
  boost::algorithm::hex_lower(bytes, std::back_inserter(digits));
  return digits;
}

/// Appends the bytes. False if `digits` are not pairs of hexadecimal digits.
inline bool from_hex(std::string_view digits, std::string& bytes) {
  if (digits.size() % 2 != 0 || digits.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos) {
    return false;
  }
  boost::algorithm::unhex(digits, std::back_inserter(bytes));
  return true;
}

}  // namespace dunlin::postgres::detail

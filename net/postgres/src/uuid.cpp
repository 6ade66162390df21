#include <dunlin/postgres/types.hpp>

#include <boost/algorithm/string/trim.hpp>

#include "hex.hpp"

namespace dunlin::postgres {

Result<Uuid> Uuid::parse(std::string_view text) {
  std::string digits = boost::trim_copy(std::string(text), std::locale::classic());
  if (digits.starts_with('{') && digits.ends_with('}')) digits = digits.substr(1, digits.size() - 2);
  std::erase(digits, '-');
  Uuid uuid;
  std::string raw;
  if (!detail::from_hex(digits, raw) || raw.size() != uuid.bytes.size()) {
    return fail(std::errc::invalid_argument, "a uuid must have 32 hexadecimal digits");
  }
  std::ranges::copy(raw, uuid.bytes.begin());
  return uuid;
}

std::string Uuid::to_string() const {
  std::string text = detail::to_hex({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  for (const std::size_t place : {8U, 13U, 18U, 23U}) text.insert(place, 1, '-');
  return text;
}

}  // namespace dunlin::postgres

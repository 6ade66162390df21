#include <dunlin/http/number.hpp>

namespace dunlin::http::detail {

std::string_view bare_number(std::string_view text) noexcept {
  constexpr std::string_view white_space = " \t\r\n";
  while (!text.empty() && white_space.contains(text.front())) text.remove_prefix(1);
  while (!text.empty() && white_space.contains(text.back())) text.remove_suffix(1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return text;
}

}  // namespace dunlin::http::detail

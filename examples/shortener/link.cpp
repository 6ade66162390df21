#include "link.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <random>

namespace shortener {
namespace {

constexpr std::size_t longest_url = 2048;
constexpr std::size_t longest_code = 64;
constexpr std::size_t longest_title = 500;
constexpr std::size_t random_code_size = 8;

constexpr std::string_view code_alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
constexpr std::string_view alphanumerics = code_alphabet.substr(0, code_alphabet.find('-'));

std::unexpected<Error> refuse(std::string_view field, std::string_view complaint) {
  return http::fail(400, fmt::format("the field \"{}\" {}", field, complaint));
}

/// Other schemes, such as javascript:, would run in the browser of whoever clicks.
Result<> validate_url(std::string_view url) {
  if (url.size() > longest_url) return refuse("url", fmt::format("must be at most {} bytes", longest_url));
  if (std::ranges::any_of(url, [](unsigned char c) { return c < ' ' || c == '\x7f'; })) {
    return refuse("url", "must not have control characters");
  }
  if (!boost::istarts_with(url, "http://") && !boost::istarts_with(url, "https://")) {
    return refuse("url", "must begin with http:// or https://");
  }
  const std::string_view rest = url.substr(url.find("//") + 2);
  const std::string_view host = rest.substr(0, rest.find_first_of("/?#"));
  if (host.empty() || host.starts_with(':') || host.contains(' ')) return refuse("url", "must name a host");
  return {};
}

}  // namespace

Result<NewLink> validate(NewLink link) {
  boost::trim(link.url);
  DUNLIN_TRY(validate_url(link.url));

  if (link.code) boost::trim(*link.code);
  if (link.code == "") link.code.reset();
  if (link.code == "api") return refuse("code", "is reserved");
  if (link.code && !is_code(*link.code)) {
    return refuse("code",
                  fmt::format("must be at most {} letters, digits, - and _, and not begin with - or _", longest_code));
  }

  link.title = boost::trim_copy(link.title.value_or(""));
  if (link.title->size() > longest_title)
    return refuse("title", fmt::format("must be at most {} bytes", longest_title));
  if (link.title->contains('\0')) return refuse("title", "must not have a NUL");
  return link;
}

bool is_code(std::string_view text) noexcept {
  return !text.empty() && text.size() <= longest_code && alphanumerics.contains(text.front()) &&
         text.find_first_not_of(code_alphabet) == std::string_view::npos;
}

std::string random_code() {
  std::string code(random_code_size, '\0');
  std::random_device random;
  std::uniform_int_distribution<std::size_t> index(0, alphanumerics.size() - 1);
  std::ranges::generate(code, [&] { return alphanumerics[index(random)]; });
  return code;
}

}  // namespace shortener

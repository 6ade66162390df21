// URLs as people write them: with spaces, brackets, UTF-8 or a stray "%" in a path or a query, and "@" in a password.
// Boost.URL refuses those; and in 1.81 it wraps a port around, cuts "10.0.0.1.example" short, and decodes "%2F".

#include <dunlin/http/url.hpp>

#include "message/base64.hpp"
#include "message/pattern.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

using http::Url;

std::unexpected<Error> bad_url(std::string_view why) {
  return fail(std::errc::invalid_argument, fmt::format("the URL is not valid: {}", why));
}

std::string_view without_fragment(std::string_view text) noexcept {
  text = trim(text);
  return take_until(text, '#');
}

bool has_only(std::string_view text, std::string_view punctuation) noexcept {
  return std::ranges::all_of(text, [=](char c) { return is_alphanumeric(c) || punctuation.contains(c); });
}

std::string basic_authorization(const std::string& credentials) {
  return "Basic " + in_base64(std::as_bytes(std::span(credentials)));
}

/// Fills in all that comes from "user:password@host:port".
Result<> read_authority(std::string_view text, Url& url) {
  if (text.contains('\\')) return bad_url("it has a backslash before the path, which a browser would read as a slash");
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    const std::string_view user = text.substr(0, at);
    url.authorization = basic_authorization(percent_decode(user) + (user.contains(':') ? "" : ":"));
    text.remove_prefix(at + 1);
  }

  const std::string host = in_lower_case(text.substr(0, text.find(':', text.starts_with('[') ? text.find(']') : 0)));
  const bool is_ipv6 = host.starts_with('[') && host.ends_with(']') && host.contains(':');
  url.host = is_ipv6 ? host.substr(1, host.size() - 2) : host;
  if (url.host.empty()) return bad_url("it has no host");
  if (!has_only(url.host, is_ipv6 ? ":." : "-._~")) return bad_url("its host is not an ASCII name or an IP address");
  if (url.host == "unix") return bad_url("the host name \"unix\" is reserved for Unix sockets");

  const std::string_view digits = text.substr(std::min(host.size() + 1, text.size()));
  const std::uint64_t usual_port = url.secure ? 443 : 80;
  const std::uint64_t port = digits.empty() ? usual_port : parse_decimal(digits).value_or(0);
  if (port == 0 || port > 65535) return bad_url("its port is not from 1 to 65535");
  url.address = fmt::format("{}:{}", host, port);
  url.authority = port == usual_port ? host : url.address;
  return {};
}

/// RFC 3986, section 5.2.4.
std::string without_dot_segments(std::string_view target) {
  std::string_view path = target.substr(0, target.find('?'));
  const std::string_view query = target.substr(path.size());
  std::string kept;
  while (!path.empty()) {
    const std::string_view segment = take_segment(path);
    if (segment == ".." && !kept.empty()) kept.erase(kept.rfind('/'));
    if (segment != "." && segment != "..") {
      kept.append("/").append(segment);
    } else if (path.empty()) {
      kept += '/';
    }
  }
  return kept.append(query);
}

/// What a reference leaves out, and takes from `base`.
std::string missing_start(std::string_view reference, const Url& base) {
  if (reference.empty()) return base.text();
  if (reference.substr(0, reference.find_first_of("/?")).contains(':')) return "";
  if (reference.starts_with("//")) return base.secure ? "https:" : "http:";
  if (reference.starts_with('/')) return base.origin();
  const std::string path = base.path();
  return base.origin() + (reference.starts_with('?') ? path : path.substr(0, path.rfind('/') + 1));
}

Result<Url> parse_url(std::string_view text) {
  text = without_fragment(text);
  const std::string scheme = in_lower_case(take_until(text, ':'));
  if ((scheme != "http" && scheme != "https") || !text.starts_with("//")) {
    return bad_url("it must start with http:// or https://");
  }
  text.remove_prefix(2);
  Url url;
  url.secure = scheme == "https";
  const std::string_view authority = text.substr(0, text.find_first_of("/?"));
  DUNLIN_TRY(read_authority(authority, url));
  url.target = encode_for_url(text.substr(authority.size()), "!$&'()*+,;=:@/?");
  if (!url.target.starts_with('/')) url.target.insert(0, "/");
  return url;
}

}  // namespace
}  // namespace dunlin::http::detail

namespace dunlin::http {

Result<Url> Url::parse(std::string_view text) {
  return detail::parse_url(text);
}

Result<Url> Url::parse_websocket(std::string_view text) {
  text = detail::trim(text);
  const std::string scheme = detail::in_lower_case(text.substr(0, text.find(':')));
  if (scheme == "ws" || scheme == "wss") return parse(fmt::format("http{}", text.substr(2)));
  return scheme.starts_with("http") ? parse(text) : detail::bad_url("it must start with ws:// or wss://");
}

Result<Url> Url::resolve(std::string_view reference) const {
  reference = detail::without_fragment(reference);
  Url url = DUNLIN_TRY(parse(detail::missing_start(reference, *this).append(reference)));
  url.target = detail::without_dot_segments(url.target);
  if (url.authorization.empty() && url.origin() == origin()) url.authorization = authorization;
  return url;
}

}  // namespace dunlin::http

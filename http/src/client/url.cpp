#include "client/url.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>

#include "message/pattern.hpp"
#include "message/syntax.hpp"

namespace dunlin::detail {
namespace {

std::unexpected<Error> bad_url(std::string_view why) {
  return fail(std::errc::invalid_argument, fmt::format("the URL is not valid: {}", why));
}

/// Boost.URL is strict. People write spaces, brackets, UTF-8 and a stray "%" in a path or a query, and "@" in a
/// password.
Result<boost::urls::url> parse_leniently(std::string_view text) {
  text = trim(text);
  text = take_until(text, '#');
  std::string encoded;
  std::string authority;
  if (const std::size_t slash = text.find_first_of("/?"); slash < text.size() && text.substr(slash).starts_with("//")) {
    encoded = text.substr(0, slash + 2);
    const std::string_view given = text.substr(encoded.size(), text.find_first_of("/?", slash + 2) - encoded.size());
    text.remove_prefix(encoded.size() + given.size());
    // A backslash is left to be refused, since a browser would end the host there.
    const std::size_t at = given.contains('@') ? given.rfind('@') : 0;
    authority = encode_for_url(given.substr(0, at), ":\\").append(given.substr(at));
  }
  encoded += authority + encode_for_url(text, "!$&'()*+,;=:@/?");
  const auto parsed = boost::urls::parse_uri_reference(encoded);
  // Boost 1.81 takes what it cannot read of an authority for the start of the path.
  if (!parsed || parsed->encoded_authority().size() != authority.size())
    return bad_url("its host or port cannot be read");
  return boost::urls::url(*parsed);
}

/// RFC 3986, section 5.2.4. Boost's own also decodes "%2F", and so names another resource.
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
std::string missing_start(const boost::urls::url& reference, const Url& base) {
  if (reference.has_scheme()) return "";
  if (reference.has_authority()) return base.secure ? "https:" : "http:";
  if (reference.is_path_absolute()) return base.origin();
  const std::string path = base.target.substr(0, base.target.find('?'));
  if (!reference.encoded_path().empty()) return base.origin() + path.substr(0, path.rfind('/') + 1);
  return reference.has_query() ? base.origin() + path : base.text();
}

std::string basic_authorization(const std::string& credentials) {
  namespace iterators = boost::archive::iterators;
  using Base64 = iterators::base64_from_binary<iterators::transform_width<std::string::const_iterator, 6, 8>>;
  const std::string encoded(Base64(credentials.begin()), Base64(credentials.end()));
  return "Basic " + encoded + std::string((4 - encoded.size() % 4) % 4, '=');
}

Result<Url> take_apart(const boost::urls::url& parsed) {
  const boost::urls::scheme scheme = parsed.scheme_id();
  if (scheme != boost::urls::scheme::http && scheme != boost::urls::scheme::https) {
    return bad_url("it must start with http:// or https://");
  }
  if (parsed.encoded_host().empty()) return bad_url("it has no host");

  Url url;
  url.secure = scheme == boost::urls::scheme::https;
  url.authority = in_lower_case(parsed.encoded_host());
  url.host = url.authority.starts_with('[') ? url.authority.substr(1, url.authority.size() - 2) : url.authority;
  const std::uint16_t usual_port = url.secure ? 443 : 80;
  // Boost 1.81's own port_number() wraps around.
  const std::uint64_t port = parsed.port().empty() ? usual_port : parse_decimal(parsed.port()).value_or(0);
  if (port == 0 || port > 65535) return bad_url("its port is not from 1 to 65535");
  url.address = fmt::format("{}:{}", url.authority, port);
  if (url.address.starts_with("unix:")) return bad_url("\"unix\" is not a host");
  if (port != usual_port) url.authority = url.address;
  url.target = parsed.encoded_target();
  if (!url.target.starts_with('/')) url.target.insert(0, "/");
  if (parsed.has_userinfo()) url.authorization = basic_authorization(parsed.user() + ':' + parsed.password());
  return url;
}

}  // namespace

Result<Url> parse_url(std::string_view text) {
  return take_apart(DUNLIN_TRY(parse_leniently(text)));
}

Result<Url> resolve_url(const Url& base, std::string_view location) {
  const boost::urls::url reference = DUNLIN_TRY(parse_leniently(location));
  Url url = DUNLIN_TRY(parse_url(missing_start(reference, base) + reference.c_str()));
  url.target = without_dot_segments(url.target);
  if (url.authorization.empty() && url.origin() == base.origin()) url.authorization = base.authorization;
  return url;
}

}  // namespace dunlin::detail

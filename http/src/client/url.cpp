#include "client/url.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>

#include "message/syntax.hpp"

namespace dunlin::detail {
namespace {

std::unexpected<Error> bad_url(std::string_view why) {
  return fail(std::errc::invalid_argument, fmt::format("the URL is not valid: {}", why));
}

/// Boost.URL is strict. People write spaces, brackets, UTF-8 and a stray "%" in a path or a query.
Result<boost::urls::url> parse_leniently(std::string_view text) {
  text = trim(text);
  text = take_until(text, '#');
  const std::size_t slash = text.find_first_of("/?");
  const bool has_authority = slash != std::string_view::npos && text.substr(slash).starts_with("//");
  const std::size_t path_start = has_authority ? std::min(text.find_first_of("/?", slash + 2), text.size()) : 0;
  const std::string encoded =
      std::string(text.substr(0, path_start)) + encode_for_url(text.substr(path_start), "!$&'()*+,;=:@/?");
  const auto parsed = boost::urls::parse_uri_reference(encoded);
  if (!parsed) return bad_url("its host or port cannot be read");
  return boost::urls::url(*parsed);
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
  if (!parsed.port().empty() && parsed.port_number() == 0) return bad_url("its port is not from 1 to 65535");

  Url url;
  url.secure = scheme == boost::urls::scheme::https;
  url.authority = in_lower_case(parsed.encoded_host());
  url.host = url.authority.starts_with('[') ? url.authority.substr(1, url.authority.size() - 2) : url.authority;
  const std::uint16_t usual_port = url.secure ? 443 : 80;
  const std::uint16_t port = parsed.port().empty() ? usual_port : parsed.port_number();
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
  boost::urls::url resolved = DUNLIN_TRY(parse_leniently(base.text()));
  if (!resolved.resolve(DUNLIN_TRY(parse_leniently(location)))) return bad_url("it cannot be resolved");
  Url url = DUNLIN_TRY(take_apart(resolved));
  if (url.authorization.empty() && url.origin() == base.origin()) url.authorization = base.authorization;
  return url;
}

}  // namespace dunlin::detail

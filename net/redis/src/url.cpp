#include "url.hpp"

#include <boost/algorithm/string.hpp>
#include <charconv>
#include <ranges>

namespace dunlin::redis::detail {
namespace {

constexpr auto npos = std::string_view::npos;

std::unexpected<Error> bad_url(std::string_view why) {
  return fail(std::errc::invalid_argument, fmt::format("the Redis URL is not valid: {}", why));
}

bool is_number(std::string_view text) noexcept {
  return !text.empty() && text.find_first_not_of("0123456789") == npos;
}

/// A `%` that is not an escape stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char* const digits = text.data() + i + 1;
    unsigned char byte = 0;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

void read_credentials(std::string_view text, Endpoint& endpoint) {
  const std::size_t colon = text.find(':');
  endpoint.user = percent_decoded(text.substr(0, colon));
  if (colon != npos) endpoint.password = percent_decoded(text.substr(colon + 1));
  endpoint.user_may_be_password = colon == npos;
}

Result<> read_query(std::string_view query, Endpoint& endpoint) {
  for (const auto piece : std::views::split(query, '&')) {
    const std::string_view pair(piece.begin(), piece.end());
    const std::string_view name = pair.substr(0, pair.find('='));
    std::string* const field = name == "db"         ? &endpoint.database
                               : name == "password" ? &endpoint.password
                               : name == "username" ? &endpoint.user
                                                    : nullptr;
    if (field == nullptr || name == pair) return bad_url("its query may set only db, username and password");
    *field = percent_decoded(pair.substr(name.size() + 1));
  }
  return {};
}

Result<std::string> address_of(std::string_view authority) {
  const std::size_t colon = authority.ends_with(']') ? npos : authority.rfind(':');
  const std::string_view host = authority.substr(0, colon);
  const std::string_view port = colon != npos ? authority.substr(colon + 1) : "6379";
  if (!is_number(port)) return bad_url("the port is not a number");
  if (host.find_first_of(" ,&=") != npos) return bad_url("it must name one host");
  return fmt::format("{}:{}", host.empty() ? "127.0.0.1" : host, port);
}

}  // namespace

Result<Endpoint> parse_url(std::string_view url) {
  const std::string trimmed = boost::trim_copy(std::string(url), std::locale::classic());
  std::string_view rest = trimmed;
  if (rest.empty()) return bad_url("it is empty");
  std::string scheme = "redis";
  if (const std::size_t end = rest.find("://"); end != npos) {
    scheme = boost::to_lower_copy(std::string(rest.substr(0, end)), std::locale::classic());
    rest.remove_prefix(end + 3);
  } else if (rest.starts_with("unix:") || rest.starts_with('/')) {
    scheme = "unix";
    rest.remove_prefix(rest.starts_with('/') ? 0 : scheme.size() + 1);
  }
  const bool is_unix = scheme == "unix" || scheme == "redis+unix";
  Endpoint endpoint{.address = {}, .is_tls = scheme == "rediss" || scheme == "valkeys"};
  if (scheme.contains("sentinel") || scheme.contains("cluster"))
    return bad_url("Sentinel and Cluster are not supported");
  if (!is_unix && !endpoint.is_tls && scheme != "redis" && scheme != "valkey") {
    return bad_url("it must begin with redis://, rediss:// or unix://");
  }

  // The last @ counts, since people paste passwords that have any character in them.
  const std::size_t query = std::min({rest.find("?db="), rest.find("?username="), rest.find("?password=")});
  const std::size_t at = rest.substr(0, query).rfind('@');
  if (at != npos && !rest.starts_with('/')) {
    read_credentials(rest.substr(0, at), endpoint);
    rest.remove_prefix(at + 1);
  }
  const std::size_t question = rest.find('?');
  const std::string_view place = rest.substr(0, question);
  if (is_unix) {
    endpoint.address = "unix:" + percent_decoded(place);
  } else {
    const std::size_t slash = place.find('/');
    endpoint.address = DUNLIN_TRY(address_of(place.substr(0, slash)));
    if (slash != npos) endpoint.database = boost::trim_copy_if(std::string(place.substr(slash)), boost::is_any_of("/"));
  }
  if (question != npos) DUNLIN_TRY(read_query(rest.substr(question + 1), endpoint));
  if (!endpoint.database.empty() && !is_number(endpoint.database)) return bad_url("the database is not a number");
  return endpoint;
}

}  // namespace dunlin::redis::detail

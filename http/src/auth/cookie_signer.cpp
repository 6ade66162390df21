// A signed cookie is `signature.expiry.value`. The expiry is in seconds since 1970, or empty for none.
#include <dunlin/http/auth.hpp>

#include <stdexcept>

#include "auth/crypto.hpp"
#include "message/syntax.hpp"

namespace dunlin::http {
namespace {

/// The first word keeps it from passing for anything else that the key signs. A name has no `=`.
std::string signature_of_cookie(const Secret& key, std::string_view name, std::string_view rest) {
  return detail::in_base64url(detail::hmac_sha256(key.reveal(), fmt::format("cookie {}={}", name, rest)));
}

}  // namespace

CookieSigner::CookieSigner(Secret key, std::vector<Secret> older_keys) : keys_(std::move(older_keys)) {
  keys_.insert(keys_.begin(), std::move(key));
  if (std::ranges::any_of(keys_, [](const Secret& each) { return each.reveal().size() < detail::shortest_hmac_key; }))
    throw std::invalid_argument("a CookieSigner's key must have at least 32 bytes");
}

void CookieSigner::set(Response& response, Cookie cookie) const {
  constexpr std::chrono::seconds longest_life = std::chrono::years(1000);
  const std::string expiry =
      cookie.max_age
          ? fmt::to_string(wall_now().time_since_epoch() / 1s + std::clamp(*cookie.max_age, 0s, longest_life) / 1s)
          : "";
  const std::string rest = fmt::format("{}.{}", expiry, cookie.value);
  cookie.value = fmt::format("{}.{}", signature_of_cookie(keys_.front(), cookie.name, rest), rest);
  set_cookie(response, cookie);
}

// Another site of the same domain can add a cookie of the same name, so each is tried.
std::optional<std::string> CookieSigner::get(const Request& request, std::string_view name) const {
  for (std::string_view rest : request.cookies().all(name)) {
    const std::string_view signature = detail::take_until(rest, '.');
    const auto has_signed = [&](const Secret& key) {
      return detail::are_equal_digests(signature, signature_of_cookie(key, name, rest));
    };
    if (!std::ranges::any_of(keys_, has_signed)) continue;
    const std::optional<std::uint64_t> expiry = detail::parse_decimal(detail::take_until(rest, '.'));
    if (!expiry || std::cmp_less(wall_now().time_since_epoch() / 1s, *expiry)) return std::string(rest);
  }
  return std::nullopt;
}

}  // namespace dunlin::http

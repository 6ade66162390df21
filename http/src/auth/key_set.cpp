#include "auth/key_set.hpp"

#include <stdexcept>

#include "core/internal/log.hpp"

namespace dunlin::http::detail {
namespace {

constexpr Duration key_fetch_timeout = 5s;
/// While there are no keys, every request fails, so the issuer is asked more often.
constexpr Duration interval_without_keys = 1s;
/// How long past their age the keys still serve, while the issuer does not answer.
constexpr Duration longest_outage = 24h;

void check_jwks_url(const http::JwtOptions& options) {
  const Result<http::Url> url = http::Url::parse(options.jwks_url);
  if (!url) throw std::invalid_argument(fmt::format("jwks_url: {}", url.error()));
  const Result<net::Address> address = net::Address::parse(url->address);
  if (!url->secure && !options.jwks_without_tls && url->host != "localhost" && !(address && address->is_loopback()))
    throw std::invalid_argument("jwks_url must be https, unless you set jwks_without_tls");
}

}  // namespace

// A redirect could lead away from TLS.
KeySet::KeySet(const http::JwtOptions& options)
    : url_(options.jwks_url),
      max_age_(options.jwks_max_age),
      min_interval_(options.jwks_min_interval),
      client_(options.client ? *options.client : http::Client({.max_body = std::size_t{1} << 20, .max_redirects = 0})) {
  check_jwks_url(options);
}

KeySet::Snapshot KeySet::snapshot() {
  const std::scoped_lock lock(mutex_);
  if (latest_.keys && now() - latest_.fetched - longest_outage > max_age_) latest_.keys = nullptr;
  return latest_;
}

Result<KeySet::Keys> KeySet::current(const Context& ctx) {
  const Snapshot known = snapshot();
  if (!known.keys) return newer_than(ctx, nullptr);
  if (now() - known.fetched < max_age_ || !turn_.try_lock()) return known.keys;
  const std::scoped_lock turn(std::adopt_lock, turn_);
  if (snapshot().keys == known.keys) fetch_if_allowed(ctx);
  const Keys renewed = snapshot().keys;
  return renewed ? renewed : known.keys;
}

Result<KeySet::Keys> KeySet::newer_than(const Context& ctx, const Keys& tried) {
  DUNLIN_TRY(turn_.lock(ctx));
  const std::scoped_lock turn(std::adopt_lock, turn_);
  if (snapshot().keys == tried) fetch_if_allowed(ctx);
  if (Keys keys = snapshot().keys) return keys;
  return http::fail(503, "the keys that check tokens are not available");
}

// Others wait for this fetch, and no other may follow it soon. So it goes on even if its own client leaves.
void KeySet::fetch_if_allowed(const Context& ctx) {
  if (now() < next_fetch_) return;
  const Result<http::Reply> reply =
      fetch_success(ctx.without_cancel().with_timeout(key_fetch_timeout), client_, {.url = url_});
  Result<std::vector<JwtKey>> keys = reply ? JwtKey::parse(reply->body) : dunlin::fail(reply.error());
  if (!keys) log_error("fetching the keys at jwks_url", keys.error(), LogLevel::error, &ctx);
  if (keys && keys->empty()) log("the key set at jwks_url has no key for RS256, ES256 or EdDSA");
  const std::scoped_lock lock(mutex_);
  if (keys) latest_ = {std::make_shared<const std::vector<JwtKey>>(*std::move(keys)), now()};
  next_fetch_ = after(latest_.keys ? min_interval_ : std::min(min_interval_, interval_without_keys));
}

}  // namespace dunlin::http::detail

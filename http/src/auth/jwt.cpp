#include <dunlin/http/jwt.hpp>

#include <stdexcept>

#include "auth/crypto.hpp"
#include "auth/key_set.hpp"
#include "content/problem.hpp"
#include "message/failure.hpp"
#include "message/syntax.hpp"

namespace dunlin::http {
namespace detail {
namespace {

/// A key that the token itself brings, as in `jwk` or `jku`, is never used.
struct JwtHeader {
  std::string alg;
  std::optional<std::string> kid;
  std::optional<std::vector<std::string>> crit;
};
BOOST_DESCRIBE_STRUCT(JwtHeader, (), (alg, kid, crit))

struct RegisteredClaims {
  std::optional<std::string> iss;
  std::optional<std::variant<std::string, std::vector<std::string>>> aud;
  std::optional<double> exp;
  std::optional<double> nbf;
};
BOOST_DESCRIBE_STRUCT(RegisteredClaims, (), (iss, aud, exp, nbf))

struct Token {
  static Result<Token> parse(std::string_view text) {
    if (text.empty()) return http::fail(401, "the request needs a bearer token");
    std::string_view rest = text;
    const std::optional<std::string> header_text = from_base64(take_until(rest, '.'));
    std::optional<std::string> payload = from_base64(take_until(rest, '.'));
    std::optional<std::string> signature = from_base64(rest);
    Result<JwtHeader> header = http::parse_json<JwtHeader>(header_text.value_or(""));
    // A signature has one spelling, so that a list of revoked tokens cannot be dodged by another.
    if (!header || !payload || !signature || std::ranges::count(text, '.') != 2 || in_base64url(*signature) != rest)
      return http::fail(401, "the token is malformed");
    if (header->crit) return http::fail(401, "the token needs an extension that is not supported");
    return Token{*std::move(header), *std::move(payload), text.substr(0, text.rfind('.')), *std::move(signature)};
  }

  [[nodiscard]] bool is_signed_by_one_of(std::span<const JwtKey> keys) const {
    return std::ranges::any_of(keys, [this](const JwtKey& key) {
      return key.algorithm == header.alg && (!header.kid || key.id.empty() || key.id == *header.kid) &&
             key.has_signed(signed_part, signature);
    });
  }

  JwtHeader header;
  std::string payload;
  std::string_view signed_part;
  std::string signature;
};

template <class T>
T or_panic(Result<T> result) {
  if (!result) throw std::invalid_argument(fmt::format("JwtOptions: {}", result.error()));
  return *std::move(result);
}

bool includes(const std::variant<std::string, std::vector<std::string>>& audiences, const std::string& own) {
  const auto* many = std::get_if<1>(&audiences);
  return many != nullptr ? std::ranges::count(*many, own) != 0 : std::get<0>(audiences) == own;
}

}  // namespace

class JwtState {
 public:
  explicit JwtState(http::JwtOptions options) : options_(std::move(options)) {
    if (options_.issuer.empty() || options_.audience.empty())
      throw std::invalid_argument("JwtOptions needs an issuer and an audience; write \"*\" to accept any");
    if (!options_.secret.empty()) keys_.push_back(or_panic(JwtKey::of_secret(options_.secret)));
    for (const std::string& text : options_.public_keys)
      std::ranges::copy(or_panic(JwtKey::parse(text)), std::back_inserter(keys_));
    if (!options_.jwks_url.empty()) key_set_.emplace(options_);
    if (keys_.empty() && !key_set_)
      throw std::invalid_argument("JwtOptions needs a secret, a jwks_url or a public key");
  }

  Result<> check_signature(const Context& ctx, const Token& token) {
    if (token.is_signed_by_one_of(keys_)) return {};
    if (key_set_ && (token.header.alg == "RS256" || token.header.alg == "ES256" || token.header.alg == "EdDSA")) {
      const KeySet::Keys known = DUNLIN_TRY(key_set_->current(ctx));
      if (token.is_signed_by_one_of(*known)) return {};
      const KeySet::Keys newer = DUNLIN_TRY(key_set_->newer_than(ctx, known));
      if (newer != known && token.is_signed_by_one_of(*newer)) return {};
    }
    return http::fail(401, "the token is not signed by a key that this service trusts");
  }

  Result<> check_claims(std::string_view payload) const {
    using Seconds = std::chrono::duration<double>;
    const Result<RegisteredClaims> claims = http::parse_json<RegisteredClaims>(payload);
    if (!claims) return http::fail(401, "in the token, " + claims.error().message());
    const Seconds present = wall_now().time_since_epoch();
    if (!claims->exp && options_.require_expiry) return http::fail(401, "the token has no expiry");
    if (claims->exp && present - options_.leeway >= Seconds(*claims->exp))
      return http::fail(401, "the token has expired");
    if (claims->nbf && present + options_.leeway < Seconds(*claims->nbf))
      return http::fail(401, "the token is not yet valid");
    if (options_.issuer != "*" && claims->iss != options_.issuer)
      return http::fail(401, "the token is from another issuer");
    if (options_.audience != "*" && !(claims->aud && includes(*claims->aud, options_.audience)))
      return http::fail(401, "the token is for another audience");
    return {};
  }

 private:
  const http::JwtOptions options_;
  std::vector<JwtKey> keys_;
  std::optional<KeySet> key_set_;
};

std::string sign_jwt(const http::JwtOptions& options, std::string_view claims, Duration lifetime) {
  const JwtKey key = or_panic(JwtKey::of_secret(options.secret));
  Result<boost::json::object> payload = http::parse_json<boost::json::object>(claims);
  if (!payload) throw std::invalid_argument("a token's claims must be a struct or a JSON object");
  const std::int64_t present = wall_now().time_since_epoch() / 1s;
  const auto supply = [&payload](std::string_view name, const auto& value) {
    if (boost::json::value& claim = (*payload)[name]; claim.is_null()) claim = value;
  };
  if (options.issuer != "*") supply("iss", options.issuer);
  if (options.audience != "*") supply("aud", options.audience);
  supply("iat", present);
  supply("exp", present + lifetime / 1s);
  const std::string text =
      fmt::format("{}.{}", in_base64url(R"({"alg":"HS256","typ":"JWT"})"), in_base64url(http::json(*payload).body));
  return fmt::format("{}.{}", text, in_base64url(hmac_sha256(key.secret.reveal(), text)));
}

http::Response refuse_token(const Error& error, const http::Request& request) {
  if (!is_status(error)) return error_response(error, request);
  http::Response response = problem_response(http::status_of(error), error.message());
  if (response.status == 401) {
    response.headers.add("WWW-Authenticate", request.bearer_token() ? R"(Bearer error="invalid_token")" : "Bearer");
  } else {
    response.headers.add("Retry-After", "1");
  }
  return response;
}

}  // namespace detail

JwtVerifier::JwtVerifier(JwtOptions options) : state_(std::make_shared<detail::JwtState>(std::move(options))) {}

Result<std::string> JwtVerifier::checked_payload(const Context& ctx, std::string_view token) const {
  detail::Token parsed = DUNLIN_TRY(detail::Token::parse(token));
  DUNLIN_TRY(state_->check_signature(ctx, parsed));
  DUNLIN_TRY(state_->check_claims(parsed.payload));
  return std::move(parsed.payload);
}

}  // namespace dunlin::http

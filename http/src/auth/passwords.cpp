// Basic authentication and API keys.
#include <dunlin/http/auth.hpp>

#include <stdexcept>

#include "auth/crypto.hpp"
#include "content/problem.hpp"
#include "core/internal/utf8.hpp"
#include "message/syntax.hpp"

namespace dunlin::http {
namespace detail {
namespace {

/// Only digests are compared, and always all of them. So the time shows neither a secret's length nor whose it is.
class Keyring {
 public:
  void add(const Credential& owner, std::string_view proof) {
    if (owner.secret.empty())
      throw std::invalid_argument(fmt::format("the password or key of \"{}\" is empty", owner.name));
    entries_.push_back({owner.name, sha256(proof)});
  }

  [[nodiscard]] const std::string* owner_of(std::string_view proof) const {
    const std::string digest = sha256(proof);
    const std::string* found = nullptr;
    for (const Entry& entry : entries_) found = are_equal_digests(entry.digest, digest) ? &entry.name : found;
    return found;
  }

 private:
  struct Entry {
    std::string name;
    std::string digest;
  };

  std::vector<Entry> entries_;
};

Response go_on_as(std::string_view name, Request& request, Next next) {
  request.set_context(request.context().with_value(claims_key<Account>, {std::string(name)}));
  return next(request);
}

Response ask_for_credentials(std::string_view challenge, std::string_view why) {
  Response response = problem_response(401, why);
  response.headers.add("WWW-Authenticate", challenge);
  return response;
}

/// `name:password`, or else an empty string. Some clients, such as Python's requests, send Latin-1.
std::string basic_credentials(const Request& request) {
  std::string_view field = request.headers().get("Authorization").value_or("");
  if (!equal_in_any_case(take_until(field, ' '), "Basic")) return {};
  std::string given = from_base64(trim(field)).value_or("");
  if (is_utf8(given)) return given;
  std::string converted;
  for (const char each : given) {
    if (!is_ascii(each)) converted += (each & 0x40) != 0 ? '\xC3' : '\xC2';
    converted += is_ascii(each) ? each : static_cast<char>(each & 0xBF);
  }
  return converted;
}

}  // namespace

void panic_for_missing_claims() {
  throw std::logic_error(
      "the request has no claims of this type: put http::jwt, basic_auth or api_key before the handler");
}

}  // namespace detail

bool equal_in_constant_time(std::string_view a, std::string_view b) {
  return detail::are_equal_digests(detail::sha256(a), detail::sha256(b));
}

MiddlewareFunction basic_auth(BasicAuthOptions options) {
  if (options.users.empty() && !options.check) throw std::invalid_argument("http::basic_auth needs users or a check");
  if (options.realm.find_first_of("\"\\") != std::string::npos)
    throw std::invalid_argument("a realm may not have a quote or a backslash");
  detail::Keyring users;
  for (const Credential& user : options.users) {
    if (user.name.contains(':')) throw std::invalid_argument("http::basic_auth: a user's name may not have a colon");
    users.add(user, fmt::format("{}:{}", user.name, user.secret.reveal()));
  }
  const std::string challenge = fmt::format(R"(Basic realm="{}", charset="UTF-8")", options.realm);
  return with_security(
      {SecurityScheme::Kind::basic},
      [users, challenge, check = std::move(options.check)](Request& request, Next next) -> Result<Response> {
        const std::string given = detail::basic_credentials(request);
        if (!given.contains(':'))
          return detail::ask_for_credentials(challenge, "the request needs a name and a password");
        std::string_view password = given;
        const std::string_view name = detail::take_until(password, ':');
        bool is_known = users.owner_of(given) != nullptr;
        if (!is_known && check) is_known = DUNLIN_TRY(check(request.context(), name, password));
        return is_known ? detail::go_on_as(name, request, next)
                        : detail::ask_for_credentials(challenge, "the name or the password is wrong");
      });
}

MiddlewareFunction api_key(const ApiKeyOptions& options) {
  if (options.keys.empty() || !detail::is_token(options.header))
    throw std::invalid_argument("http::api_key needs a key, and the name of a header");
  detail::Keyring keys;
  for (const Credential& key : options.keys) keys.add(key, key.secret.reveal());
  const bool is_bearer = detail::equal_in_any_case(options.header, "Authorization");
  const SecurityScheme scheme =
      is_bearer ? SecurityScheme() : SecurityScheme{SecurityScheme::Kind::header, options.header};
  return with_security(scheme, [keys, is_bearer, header = options.header](Request& request, Next next) {
    const std::optional<std::string_view> given = is_bearer ? request.bearer_token() : request.headers().get(header);
    if (const std::string* owner = given ? keys.owner_of(*given) : nullptr)
      return detail::go_on_as(*owner, request, next);
    return detail::ask_for_credentials(
        is_bearer ? "Bearer" : "ApiKey",
        given ? "the key is wrong" : fmt::format("the request needs a key in its {} header", header));
  });
}

}  // namespace dunlin::http

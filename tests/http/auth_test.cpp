// Passwords, keys, cookies, origins, and tokens by the clock. test_tokens.py has tokens that dunlin did not make.

#include <dunlin/api.hpp>
#include <dunlin/http/test.hpp>

#include "support/go_test.hpp"

namespace test::auth {
namespace {

const Secret long_key = "thirty-two bytes, or a few more than that";

struct User {
  std::string sub;
};
DUNLIN_STRUCT(User, sub)

http::Reply behind(const Context& ctx, const http::MiddlewareFunction& guard, http::Headers headers) {
  http::Router app;
  app.post("/", guard, [](http::Request& req) -> Result<http::Response> {
    DUNLIN_TRY(http::read_form(req));
    const auto* account = req.context().value(http::claims_key<http::Account>);
    return http::text(account != nullptr ? account->name : "");
  });
  return must(http::call_handler(ctx, app, {"POST", "http://own.example/", std::move(headers)}));
}

GO_TEST(BasicAuth, TakesOnlyAUsersOwnPassword) {
  const auto guard = http::basic_auth(
      {.users = {{"a", "p:1"}, {"b", "é"}}, .check = [](const Context&, auto name, auto password) -> Result<bool> {
         return name == "c" && password == "3";
       }});
  const auto with = [&](std::string_view field) { return behind(ctx, guard, {{"Authorization", field}}); };
  EXPECT_EQ(with("Basic YTpwOjE=").body, "a");
  EXPECT_EQ(with("basic  YjrDqQ").body, "b");
  EXPECT_EQ(with("Basic Yjrp").body, "b");  // in Latin-1
  EXPECT_EQ(with("Basic Yzoz").body, "c");
  for (const char* wrong : {"Basic YjpwOjE=", "Basic YTpw", "Basic YTo=", "Basic", "Basic !", "Bearer YTpwOjE="})
    EXPECT_EQ(with(wrong).status, 401) << wrong;
  EXPECT_EQ(behind(ctx, guard, {}).headers.get("WWW-Authenticate"), R"(Basic realm="service", charset="UTF-8")");
}

GO_TEST(ApiKey, NamesItsOwner) {
  const std::vector<http::Credential> keys = {{"first", "one"}, {"second", "two"}};
  EXPECT_EQ(behind(ctx, http::api_key({keys}), {{"x-api-key", "two"}}).body, "second");
  EXPECT_EQ(behind(ctx, http::api_key({keys, "Authorization"}), {{"Authorization", "Bearer one"}}).body, "first");
  for (const char* wrong : {"", "on", "onee"})
    EXPECT_EQ(behind(ctx, http::api_key({keys}), {{"X-API-Key", wrong}}).status, 401);
  EXPECT_TRUE(http::equal_in_constant_time("a", "a") && !http::equal_in_constant_time("a", "ab"));
}

GO_TEST(CrossSite, AFormIsRefusedUnlessItsOriginIsTrusted) {
  const http::MiddlewareFunction nothing = [](http::Request& req, http::Next next) { return next(req); };
  const http::Headers foreign = {{"Origin", "https://other.example"}, {"Cookie", "a=1"}};
  EXPECT_EQ(behind(ctx, nothing, foreign).status, 403);
  EXPECT_EQ(behind(ctx, nothing, {{"Origin", "null"}}).status, 403);
  EXPECT_EQ(behind(ctx, nothing, {{"Sec-Fetch-Site", "same-site"}}).status, 403);
  EXPECT_EQ(behind(ctx, nothing, {{"Origin", "http://own.example"}}).status, 200);
  EXPECT_EQ(behind(ctx, nothing, {}).status, 200);
  EXPECT_EQ(behind(ctx, http::check_origin({{"https://Other.example/"}}), foreign).status, 200);
  EXPECT_EQ(behind(ctx, http::cors({.origins = {"https://other.example"}}), foreign).status, 200);
  EXPECT_EQ(behind(ctx, http::cors({.origins = {"*"}}), foreign).status, 403);
  EXPECT_EQ(behind(ctx, http::cors({.origins = {"*"}}), {{"Origin", "https://other.example"}}).status, 200);

  http::Router app;
  app.use(http::check_origin()).any("/", [](http::Request&) { return http::text(""); });
  EXPECT_EQ(must(http::call_handler(ctx, app, {"DELETE", "/", foreign})).status, 403);
  EXPECT_EQ(must(http::call_handler(ctx, app, {"GET", "/", foreign})).status, 200);
}

DUNLIN_TEST(SignedCookieUnit, CannotBeChangedRenamedOrKept, .fake_clock = true) {
  const http::CookieSigner signer(long_key);
  http::Response response;
  signer.set(response, {.name = "user", .value = "4.2; é", .max_age = 1h});
  const std::string field(response.headers.get("Set-Cookie").value_or(""));
  const std::string cookie = field.substr(0, field.find(';'));
  const auto read = [&](const http::CookieSigner& reader, std::string_view given, std::string_view name = "user") {
    const auto show = [&](http::Request& req) { return http::text(reader.get(req, name).value_or("none")); };
    return must(http::call_handler(ctx, show, {.url = "/", .headers = {{"Cookie", given}}})).body;
  };
  const Secret newer = long_key.reveal() + '!';
  EXPECT_EQ(read(signer, "user=x; " + cookie), "4.2; é");
  EXPECT_EQ(read(http::CookieSigner(newer, {long_key}), cookie), "4.2; é");
  EXPECT_EQ(read(http::CookieSigner(newer), cookie), "none");
  EXPECT_EQ(read(signer, cookie + "1"), "none");
  EXPECT_EQ(read(signer, "super" + cookie, "superuser"), "none");
  sleep(1h);
  EXPECT_EQ(read(signer, cookie), "none");
}

DUNLIN_TEST(JwtUnit, ExpiresByTheWallClock, .fake_clock = true) {
  EXPECT_EQ(http::json(wall_now()).body, R"("2030-01-01T00:00:00Z")");
  const http::JwtOptions options{.issuer = "i", .audience = "a", .secret = long_key};
  const http::JwtVerifier verifier(options);
  const std::string token = http::make_jwt(options, User{"me"}, 1h);
  sleep(1h + 29s);
  EXPECT_EQ(must(verifier.verify<User>(ctx, token)).sub, "me");
  sleep(1s);
  EXPECT_EQ(message_of(verifier.verify<User>(ctx, token)), "the token has expired");
  EXPECT_EQ(message_of(verifier.verify<User>(ctx, http::make_jwt(options, {{"name", "me"}}))),
            "in the token, the field \"sub\" is missing");
}

// The key and the signature are from RFC 8037, appendix A. Its payload is not JSON, which shows once the key has
// fitted.
DUNLIN_TEST(JwtUnit, TheKeySetIsFetchedWithinBounds, .fake_clock = true) {
  const std::string with_key =
      R"({"keys":[{"kty":"oct","k":"AA"},{"kty":"OKP","crv":"Ed25519","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}]})";
  const std::string token =
      "eyJhbGciOiJFZERTQSJ9.RXhhbXBsZSBvZiBFZDI1NTE5IHNpZ25pbmc."
      "hgyY0il_MGCjP0JzlnLWG1PPOt7-09PGcvMg3AIbQR6dWbhijcNR4ki4iylGjg5BhVsPt9g7sVvpAr_MuM0KAg";
  std::atomic<int> fetches = 0;
  std::string published;
  const auto issuer = [&](http::Request&) {
    ++fetches;
    sleep(1ms);
    return http::text(published, published.empty() ? 500 : 200);
  };
  const http::JwtVerifier verifier({.issuer = "*",
                                    .audience = "*",
                                    .jwks_url = "https://issuer.example/",
                                    .client = http::Client({.transport = http::transport_to(issuer)})});
  const auto expect_after = [&](Duration pause, const char* outcome, int total) {
    sleep(pause);
    EXPECT_THAT(message_of(verifier.verify<User>(ctx, token)), HasSubstr(outcome));
    WaitGroup crowd;
    for (int each = 0; each < 20; ++each)
      crowd.go([&] { EXPECT_THAT(message_of(verifier.verify<User>(ctx, token)), HasSubstr(outcome)); });
    crowd.wait();
    EXPECT_EQ(fetches, total);
  };
  expect_after(0s, "not available", 1);
  published = R"({"keys":[]})";
  expect_after(1s, "not signed by", 2);
  published = with_key;
  expect_after(9s, "not signed by", 2);
  expect_after(1s, "in the token", 3);
  published.clear();
  expect_after(4min, "in the token", 3);
  expect_after(1min, "in the token", 4);
  expect_after(25h, "not available", 5);
  published = with_key;
  expect_after(1s, "in the token", 6);
  published = R"({"keys":[]})";
  expect_after(5min, "not signed by", 7);
}

TEST(AuthUnit, UnsafeOptionsPanic) {
  for (const http::JwtOptions& options :
       std::vector<http::JwtOptions>{{.audience = "a", .secret = long_key},
                                     {.issuer = "i", .secret = long_key},
                                     {.issuer = "i", .audience = "a"},
                                     {.issuer = "i", .audience = "a", .secret = "short"},
                                     {.issuer = "i", .audience = "a", .jwks_url = "http://issuer.example/"},
                                     {.issuer = "i", .audience = "a", .public_keys = {"nonsense"}}}) {
    EXPECT_THROW(http::JwtVerifier{options}, std::invalid_argument);
  }
  EXPECT_THROW(std::ignore = http::api_key({.keys = {{"unset", ""}}}), std::invalid_argument);
  EXPECT_THROW(http::CookieSigner{"short"}, std::invalid_argument);
  EXPECT_THROW(std::ignore = http::claims<User>(Context()), std::logic_error);
}

}  // namespace
}  // namespace test::auth

// JSON, forms, uploads and cookies, as real clients write them.

#include <dunlin/http/json.hpp>
#include <dunlin/http/test.hpp>

#include <boost/describe.hpp>
#include <random>

#include "support/http.hpp"

namespace test::content {

BOOST_DEFINE_ENUM_CLASS(Size, small, large)

struct Line {
  std::string item;
  std::uint8_t count = 0;
  std::optional<Size> size;
};
BOOST_DESCRIBE_STRUCT(Line, (), (item, count, size))

struct Order {
  std::vector<Line> lines;
  std::optional<double> tip;
};
BOOST_DESCRIBE_STRUCT(Order, (), (lines, tip))

namespace {

http::Reply post_order(const Context& ctx, std::string body) {
  const auto echo = [](http::Request& req) -> Result<http::Response> {
    return http::json(DUNLIN_TRY(http::read_json<Order>(req)));
  };
  return must(http::call_handler(ctx, echo, {.method = "POST", .url = "/", .body = std::move(body)}));
}

GO_TEST(Json, AStructGoesInAndOut) {
  const std::string clean = R"({"lines":[{"item":"thé","count":2,"size":"large"}],"tip":null})";
  EXPECT_EQ(post_order(ctx, clean).body, clean);
  EXPECT_EQ(
      post_order(
          ctx, "\xEF\xBB\xBF { \"new\": 1, \"lines\": [{\"size\":\"large\",\"count\":2.0,\"item\":\"th\\u00e9\"}]}\r\n")
          .body,
      clean);
}

GO_TEST(Json, WhatIsSkippedOrRepeatedLeavesNoTrace) {
  EXPECT_EQ(post_order(ctx, R"({"x":["]\\",{"\"}":[]},-1e3],"tip":2,"lines":[{"item":"a","count":1,"size":"small"}],
                                "y":"\\\"","t\u0069p" : null,"lines":[{"count":-0,"item":"b\n"}],"z":true})")
                .body,
            R"({"lines":[{"item":"b\n","count":0,"size":null}],"tip":null})");
}

GO_TEST(Json, A400NamesTheField) {
  for (const auto& [body, complaint] :
       std::map<std::string, std::string>{{"", "empty"},
                                          {"{\n\"lines\": [,]}", "line 2"},
                                          {R"({"lines":[]} x)", "line 1"},
                                          {"{}", "\"lines\""},
                                          {R"({"lines":[{"item":1,"count":1}]})", "\"lines[0].item\""},
                                          {R"({"lines":[{"item":"","count":256}]})", "\"lines[0].count\""},
                                          {R"({"lines":[{"item":"","count":1.5}]})", "\"lines[0].count\""},
                                          {R"({"lines":[{"item":"","count":1,"size":"huge"}]})", "\"lines[0].size\""},
                                          {R"({"lines":[],"tip":1e999})", "tip"},
                                          {std::string(100'000, '['), "64 deep"}}) {
    const http::Reply reply = post_order(ctx, body);
    EXPECT_EQ(reply.status, 400) << body;
    EXPECT_THAT(reply.body, HasSubstr(complaint));
  }
}

GO_TEST(Json, TheDeepestValueFitsHalfAStack) {
  const std::string deepest = std::string(64, '[') + std::string(64, ']');
  WaitGroup().go({.stack_size = 128 << 10},
                 [&] { EXPECT_EQ(http::json(must(http::parse_json<boost::json::value>(deepest))).body, deepest); });
}

TEST(JsonUnit, WhatGoesOutIsAlwaysJson) {
  EXPECT_EQ(http::json(std::string("\xff")).body, "\"\xEF\xBF\xBD\"");
  EXPECT_EQ(http::json(std::map<std::string, std::vector<double>>{{"NaN", {NAN, -INFINITY}}}).body,
            R"({"NaN":[null,null]})");
  EXPECT_EQ(http::json(std::vector{1234.5, 3.0, -0.01, 1e300}).body, "[1234.5,3,-0.01,1e+300]");
  const std::string key = std::string(5000, 'k') + "\"\n";
  const std::map<std::string, std::vector<std::string>> nested = {{"", {}}, {key, {"", key}}};
  EXPECT_EQ(must(http::parse_json<std::remove_const_t<decltype(nested)>>(http::json(nested).body)), nested);
}

http::Reply post_form(const Context& ctx, std::string_view type, std::string body) {
  const auto show = [](http::Request& req) -> Result<http::Response> {
    return http::text(DUNLIN_TRY(http::read_form(req)).encode());
  };
  return must(http::call_handler(ctx, show, {"POST", "/", {{"content-type", type}}, std::move(body)}));
}

GO_TEST(Form, EitherEncodingGivesTheSameFields) {
  const std::string parts =
      "--a b\r\ncontent-disposition: form-data; name=\"x[]\"\r\n\r\n5% é\r\n--a b\r\nContent-Disposition: form-data; "
      "name=y\r\n\r\n\r\n--a b--\r\n";
  const std::string fields = "x%5B%5D=5%25%20%C3%A9&y=";
  EXPECT_EQ(post_form(ctx, "Application/X-WWW-Form-Urlencoded; charset=UTF-8", "x[]=5%+é&y").body, fields);
  EXPECT_EQ(post_form(ctx, "multipart/form-data; charset=utf-8; Boundary=\"a b\"", parts).body, fields);
  EXPECT_EQ(post_form(ctx, "multipart/form-data; boundary=\"a b\"", parts.substr(0, 60)).status, 400);
  EXPECT_EQ(post_form(ctx, "multipart/form-data", parts).status, 400);
  EXPECT_EQ(post_form(ctx, "application/json", "{}").status, 415);
}

GO_TEST(Form, AFileNameIsDecodedAndLosesItsFolders) {
  const auto name_of = [&](std::string_view parameter) {
    const auto show = [](http::Request& req) -> Result<http::Response> {
      http::Multipart parts = DUNLIN_TRY(http::read_multipart(req));
      return http::text(DUNLIN_TRY(parts.next(req.context())).value_or(http::Part()).filename);
    };
    const std::string body =
        fmt::format("--b\r\nContent-Disposition: form-data; name=f; {}\r\n\r\n\r\n--b--", parameter);
    return must(http::call_handler(ctx, show,
                                   {"POST", "/", {{"Content-Type", "multipart/form-data; boundary=b"}}, body}))
        .body;
  };
  EXPECT_EQ(name_of("filename=\"é; 1.txt\""), "é; 1.txt");
  EXPECT_EQ(name_of("filename=\"e.txt\"; filename*=UTF-8''%C3%A9.txt"), "é.txt");
  EXPECT_EQ(name_of("filename=\"a%22b\""), "a\"b");
  EXPECT_EQ(name_of(R"(filename="C:\Users\me\a.txt")"), "a.txt");
  EXPECT_EQ(name_of("filename=\"../../a.txt\""), "a.txt");
}

GO_TEST(Cookies, ComeFromEveryHeaderAndGoOutSafely) {
  const auto handler = [](http::Request& req) {
    http::Response response = http::text(req.cookies().encode());
    http::set_cookie(response, {.name = "id", .value = "a; b", .max_age = 1h, .same_site = http::SameSite::none});
    return response;
  };
  const http::Reply reply = must(
      http::call_handler(ctx, handler, {.url = "/", .headers = {{"Cookie", "a=1;odd; b=\"x=y\""}, {"cookie", "c="}}}));
  EXPECT_EQ(reply.body, "a=1&b=x%3Dy&c=");
  EXPECT_EQ(reply.headers.get("Set-Cookie"), "id=a%3B%20b; Path=/; Max-Age=3600; Secure; HttpOnly; SameSite=None");
}

TEST(RedirectUnit, ALocationStaysOneUrl) {
  EXPECT_EQ(http::redirect("/é b?x=%20\r\n").headers.get("Location"), "/%C3%A9%20b?x=%20%0D%0A");
  EXPECT_THROW(std::ignore = http::redirect("/", 200), std::invalid_argument);
}

GO_TEST(Form, CanBeReadTwice) {
  const auto twice = [](http::Request& req) -> Result<http::Response> {
    DUNLIN_TRY(http::read_form(req));
    return http::text(DUNLIN_TRY(http::read_form(req)).encode());
  };
  const std::string body = "--b\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--b--\r\n";
  EXPECT_EQ(
      must(http::call_handler(ctx, twice, {"POST", "/", {{"Content-Type", "multipart/form-data; boundary=b"}}, body}))
          .body,
      "a=1");
}

TEST(JsonUnit, ADoubleComesBackAsItWasSent) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const double number = std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random), i % 200 - 100);
    EXPECT_EQ(must(http::parse_json<double>(fmt::format("{}", number))), number);
    EXPECT_EQ(must(http::parse_json<std::vector<double>>(http::json(std::vector{number}).body))[0], number);
  }
}

TEST(NumberUnit, IsReadAsPeopleWriteItOrRefusedWithItsRange) {
  for (const char* text : {"7", "007", "+7", " 7\r\n"}) EXPECT_EQ(http::parse_number("n", text, -9, 9), 7) << text;
  EXPECT_EQ(http::parse_number("n", "-9", -9, 9), -9);
  EXPECT_EQ(http::parse_number("n", "18446744073709551615", 0, UINT64_MAX), UINT64_MAX);
  for (const char* text : {"", "10", "-10", "+-1", "1 1", "1.0", "0x1", "4294967297"}) {
    const Result<int> number = http::parse_number("n", text, -9, 9);
    ASSERT_EQ(message_of(number), "n must be a whole number from -9 to 9") << text;
    EXPECT_EQ(http::status_of(number.error()), 400);
  }
}

HTTP_TEST(Json, AnotherSiteCannotPostItWithoutAPreflight) {
  const HttpServer server(ctx, [](http::Request& req) -> Result<http::Response> {
    return http::json(DUNLIN_TRY(http::read_json<int>(req)));
  });
  const auto status = [&](std::string_view type, std::string_view more) {
    const std::string field = type.empty() ? "" : fmt::format("Content-Type: {}\r\n", type);
    return server.ask(request("POST", "/", field + std::string(more), "1")).status;
  };
  const char* const other = "Origin: https://other.test\r\n";
  for (const char* type : {"text/plain", "application/x-www-form-urlencoded", "multipart/form-data; boundary=a", "",
                           "text/plain; application/json"}) {
    for (const char* page :
         {other, "Origin: null\r\n", "Origin: http://test:81\r\n", "Sec-Fetch-Site: same-site\r\n"}) {
      EXPECT_EQ(status(type, page), 415) << type << " " << page;
    }
    EXPECT_EQ(status(type, ""), 200) << type;
    EXPECT_EQ(status(type, "Origin: http://test\r\n"), 200) << type;
    EXPECT_EQ(status(type, "Origin: https://public.test\r\nSec-Fetch-Site: same-origin\r\n"), 200) << type;
  }
  for (const char* type : {"application/json", "Application/JSON; charset=utf-8", "application/merge-patch+json"}) {
    EXPECT_EQ(status(type, other), 200) << type;
  }
}

TEST(CookieUnit, ANameThatABrowserKeepsForHttpsIsSecure) {
  http::Response response;
  http::set_cookie(response, {.name = "__Host-id"});
  EXPECT_THAT(response.headers.get("Set-Cookie").value_or(""), HasSubstr("; Secure"));
}

}  // namespace
}  // namespace test::content

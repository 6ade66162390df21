// The typed routes, which /openapi.json describes and /docs lets a visitor try.
#include <dunlin/api.hpp>

#include "routes.hpp"

namespace demo {

using namespace dunlin;

namespace {

BOOST_DEFINE_ENUM_CLASS(Tone, plain, loud)

struct Greeting {
  std::string name;
  int times = 1;
  Tone tone = Tone::plain;
};
DUNLIN_STRUCT(Greeting, (name, length(1, 40)), (times, defaulted, range(1, 10)), (tone, defaulted))

struct Line {
  std::string item;
  int count = 1;
  int cents_each = 0;
};
DUNLIN_STRUCT(Line, (item, pattern("^[a-z ]+$"), length(1, 40)), (count, defaulted, range(1, 100)),
              (cents_each, range(0, 1'000'000)))

struct Basket {
  std::vector<Line> lines;
  std::string currency = "EUR";
};
DUNLIN_STRUCT(Basket, (lines, length(1, 100)), (currency, defaulted, one_of("EUR", "GBP", "USD")))

struct Quote {
  std::int64_t cents = 0;
  std::string currency;
  std::chrono::sys_seconds valid_until;
};
DUNLIN_STRUCT(Quote, (cents, about("The sum of all the lines")), currency, valid_until)

std::vector<std::string> greet(const Greeting& wanted) {
  return {static_cast<std::size_t>(wanted.times),
          fmt::format("Hello, {}{}", wanted.name, wanted.tone == Tone::loud ? "!" : ".")};
}

Quote quote(const Basket& basket) {
  Quote made{.currency = basket.currency, .valid_until = std::chrono::floor<std::chrono::seconds>(wall_now()) + 15min};
  for (const Line& line : basket.lines) made.cents += std::int64_t{line.count} * line.cents_each;
  return made;
}

}  // namespace

void add_typed_routes(http::Router& app) {
  app.get("/greetings/{name}", http::endpoint({.summary = "Greet someone"}, greet));
  app.post("/quotes", http::endpoint({.summary = "Add up a basket", .strict = true}, quote));
  http::add_openapi(app, {.title = "dunlin-demo"});
}

}  // namespace demo

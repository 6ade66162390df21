// One route, typed and by hand: dunlin-typed ADDRESS typed|by-hand
#include <dunlin/api.hpp>

using namespace dunlin;

namespace {

struct Order {
  int shop = 0;
  int days = 0;
  std::string item;
  int count = 0;
  std::vector<std::string> tags;
};
BOOST_DESCRIBE_STRUCT(Order, (), (shop, days, item, count, tags))

struct Body {
  std::string item;
  int count = 0;
  std::vector<std::string> tags;
};
BOOST_DESCRIBE_STRUCT(Body, (), (item, count, tags))

Result<http::Response> by_hand(http::Request& req) {
  const int shop = DUNLIN_TRY(http::parse_number("shop", req.param("shop"), 1, 1'000'000));
  const int days = DUNLIN_TRY(http::parse_number("days", req.query("days").value_or("7"), 1, 30));
  Body body = DUNLIN_TRY(http::read_json<Body>(req));
  if (body.item.empty() || body.item.size() > 40) return http::fail(400, "item must have from 1 to 40 characters");
  if (body.count < 1 || body.count > 100) return http::fail(400, "count must be from 1 to 100");
  if (body.tags.size() > 10) return http::fail(400, "tags must have at most 10 items");
  return http::json(Order{shop, days, std::move(body.item), body.count, std::move(body.tags)});
}

struct NewOrder {
  int shop = 0;
  int days = 7;
  std::string item;
  int count = 0;
  std::vector<std::string> tags;
};
DUNLIN_STRUCT(NewOrder, (shop, range(1, 1'000'000)), (days, from_query, defaulted, range(1, 30)), (item, length(1, 40)),
              (count, range(1, 100)), (tags, length(0, 10)))

Order typed(NewOrder order) {
  return {order.shop, order.days, std::move(order.item), order.count, std::move(order.tags)};
}

}  // namespace

int main(int argc, char** argv) {
  return run([&](const Context& ctx) -> Result<> {
    if (argc != 3) return fail(std::errc::invalid_argument, "usage: dunlin-typed ADDRESS typed|by-hand");
    constexpr std::string_view pattern = "/shops/{shop}/orders";
    http::Router app;
    std::string_view(argv[2]) == "typed" ? app.post(pattern, http::endpoint(typed)) : app.post(pattern, by_hand);
    return http::serve(ctx, argv[1], app);
  });
}

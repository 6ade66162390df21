#include "soak/excess.hpp"

#include "soak/pattern.hpp"
#include "support/http.hpp"

namespace soak {
namespace {

void expect_echo_or_refusal(const Reply& reply, std::string_view body, std::atomic<std::size_t>& refused) {
  if (is_refusal(reply)) {
    ++refused;
  } else if (reply.status != 200 || reply.body != body) {
    throw std::logic_error(fmt::format("an excess got status {}, and {} bytes", reply.status, reply.body.size()));
  }
}

std::size_t in_a_crowd(const Context& ctx, int count, const std::function<void(std::atomic<std::size_t>&)>& client) {
  std::atomic<std::size_t> refused = 0;
  ErrGroup crowd(ctx);
  for (int i = 0; i < count; ++i) crowd.go([&] { client(refused); });
  must(crowd.wait());
  return refused;
}

}  // namespace

bool is_refusal(const Reply& reply) {
  return reply.status == 503 && reply.header("retry-after") == "1";
}

std::size_t overload(const Context& ctx, const Target& target) {
  const Context until = ctx.with_timeout(5s);
  return in_a_crowd(ctx, 40, [&](std::atomic<std::size_t>& refused) {
    net::Conn conn = target.connect(ctx, "");
    Http2Client client(ctx, conn);
    std::deque<int> open;
    const auto take_answers = [&] {
      std::erase_if(open, [&](int stream) {
        if (!client.streams[stream].ended) return false;
        expect_echo_or_refusal(client.read(stream), "", refused);
        return true;
      });
    };
    while (refused == 0 && sleep(until, 50ms)) {
      for (int i = 0; i < 5 && open.size() < 100; ++i) open.push_back(client.get("/logged?us=2000"));
      client.settle();
      take_answers();
    }
    for (const int stream : open) client.send(h2_reset(stream));
  });
}

std::size_t hoard(const Context& ctx, const Target& target) {
  const std::string body = pattern(std::size_t{4} << 20, 1);
  const std::string bytes = request("POST", "/logged?us=0", "", body);
  const TimePoint reading_begins = now() + 500ms;
  return in_a_crowd(ctx, 12, [&](std::atomic<std::size_t>& refused) {
    RawClient client(ctx, target.connect(ctx, ""));
    std::ignore = client.conn.write(ctx, bytes);  // a refusal may cut it short
    sleep(reading_begins - now());
    expect_echo_or_refusal(client.read(), body, refused);
  });
}

std::size_t flood_log(const Context& ctx, const Target& target) {
  const std::string path = "/logged?us=0&" + std::string(25'000, 'x');
  return in_a_crowd(ctx, 8, [&](std::atomic<std::size_t>& refused) {
    RawClient client(ctx, target.connect(ctx, ""));
    for (int i = 0; i < 25; ++i) expect_echo_or_refusal(client.get(path), "", refused);
  });
}

}  // namespace soak

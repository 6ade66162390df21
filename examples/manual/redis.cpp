// The code of docs/redis.md.
#include <dunlin/http.hpp>
#include <dunlin/redis.hpp>

using namespace dunlin;

namespace manual::keys {

Result<> first(const Context& ctx) {
  // [first]
  const redis::Client client = DUNLIN_TRY(redis::connect(ctx, "redis://127.0.0.1:6379"));
  DUNLIN_TRY(client.set(ctx, "greeting", "hello", {.ttl = 1min}));
  const std::optional<std::string> greeting = DUNLIN_TRY(client.get(ctx, "greeting"));
  // [/first]

  // [command]
  const auto length = DUNLIN_TRY(client.command<std::int64_t>(ctx, "STRLEN", "greeting"));
  const auto best = DUNLIN_TRY(client.command<std::vector<std::string>>(ctx, "ZREVRANGE", "scores", 0, 9));
  // [/command]
  write_log("{} {} {}", greeting.value_or(""), length, best.size());
  return {};
}

Result<> batches(const Context& ctx, const redis::Client& client) {
  // [batch]
  redis::Batch batch;
  batch.add("INCR", "visits").add("EXPIRE", "visits", 3600);
  const redis::Replies replies = DUNLIN_TRY(client.transaction(ctx, batch));  // or client.pipeline
  const int visits = DUNLIN_TRY(replies[0].as<int>());
  // [/batch]

  // [watch]
  DUNLIN_TRY(client.watch(ctx, {"seats"}, [&](const redis::Reads& reads, redis::Batch& writes) -> Result<> {
    const std::optional<int> seats = DUNLIN_TRY(reads.get<int>(ctx, "seats"));
    if (seats.value_or(0) == 0) return http::fail(409, "no seats are left");
    writes.add("DECR", "seats");
    return {};
  }));
  // [/watch]

  // [script]
  const redis::Script add_up_to("return redis.call('INCRBY', KEYS[1], math.min(ARGV[1], 10))");
  const int sum = DUNLIN_TRY(client.run<int>(ctx, add_up_to, {"sum"}, visits));
  // [/script]
  write_log("{}", sum);
  return {};
}

Result<> messages(const Context& ctx, const redis::Client& client) {
  // [subscribe]
  const net::Inbox inbox = DUNLIN_TRY(client.subscribe(ctx, {"news"}));
  DUNLIN_TRY(client.publish(ctx, "news", "It is raining."));
  const net::Notice notice = DUNLIN_TRY(inbox.recv(ctx));
  // [/subscribe]

  // [hub]
  const http::Hub hub = DUNLIN_TRY(http::Hub::join(ctx, client.bus("chat"), {.history = 1000}));
  // [/hub]
  return hub.publish("news", notice.payload);
}

}  // namespace manual::keys

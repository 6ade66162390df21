#include <set>

#include "stores/support.hpp"

namespace test::commands {

using redis::Code;
using testing::Pair;
using testing::UnorderedElementsAre;

int count_in_info(const Context& ctx, const redis::Client& client, const std::string& name) {
  const auto info = must(client.command<std::string>(ctx, "INFO"));
  return std::stoi(info.substr(info.find('\n' + name + ':') + name.size() + 2));
}

GO_TEST(Redis, TypedCommands) {
  const redis::Client client = fresh_redis(ctx);
  const std::string odd("a b\r\n*1\r\n$8\r\nFLUSHALL\r\n\0\xff", 25);
  EXPECT_TRUE(must(client.set(ctx, odd, odd)));
  EXPECT_FALSE(must(client.set(ctx, odd, "other", {.only_if_new = true})));
  EXPECT_THAT(must(client.mget(ctx, {odd, "none"})), ElementsAre(odd, std::nullopt));
  EXPECT_EQ(must(client.ttl(ctx, odd)), Duration::max());
  EXPECT_TRUE(must(client.expire(ctx, odd, 1h)));
  EXPECT_GT(must(client.ttl(ctx, odd)), 50min);
  EXPECT_TRUE(must(client.expire(ctx, odd, Duration::max())));
  EXPECT_EQ(must(client.ttl(ctx, odd)), Duration::max());
  EXPECT_EQ(must(client.get<std::vector<std::byte>>(ctx, odd))->back(), std::byte{255});
  EXPECT_EQ(must(client.del(ctx, {"x", "y"})), 0);
  EXPECT_EQ(must(client.hset(ctx, "g", {{"a", "1"}, {"b", "2"}})), 2);
  EXPECT_EQ(must(client.del(ctx, odd, std::vector{"x", "y"})), 1);
  EXPECT_FALSE(must(client.exists(ctx, odd)));
  EXPECT_EQ(must(client.ttl(ctx, odd)), std::nullopt);
  for (const std::string& value : {std::string(), std::string(20 << 20, 'x')}) {
    must(client.set(ctx, "k", value, {.ttl = 1h}));
    EXPECT_TRUE(must(client.get(ctx, "k")) == value);
  }
  must(client.set(ctx, "x", 0.1 + 0.2));
  EXPECT_EQ(must(client.get<double>(ctx, "x")), 0.1 + 0.2);
  EXPECT_EQ(must(client.incr(ctx, "n", INT64_MIN)), INT64_MIN);

  EXPECT_EQ(must(client.hset(ctx, "h", "a", 1, std::map<std::string, int>{{"b", 2}, {"c", 3}})), 3);
  EXPECT_EQ(must(client.hdel(ctx, "h", "c")), 1);
  EXPECT_EQ(must(client.hget<int>(ctx, "h", "b")), 2);
  EXPECT_THAT(must(client.hgetall<int>(ctx, "h")), ElementsAre(Pair("a", 1), Pair("b", 2)));
  must(client.rpush(ctx, "l", 2, 3, 4));
  must(client.lpush(ctx, "l", 1, 0));
  EXPECT_EQ(must(client.lpop(ctx, "l")), "0");
  EXPECT_EQ(must(client.rpop(ctx, "l")), "4");
  EXPECT_THAT(must(client.lrange<int>(ctx, "l")), ElementsAre(1, 2, 3));
  must(client.sadd(ctx, "s", "a", "b", "c"));
  must(client.srem(ctx, "s", "c"));
  EXPECT_TRUE(must(client.sismember(ctx, "s", "a")));
  EXPECT_THAT(must(client.smembers(ctx, "s")), UnorderedElementsAre("a", "b"));
  for (const auto& [name, score] : {std::pair("a", HUGE_VAL), {"b", 1.5}, {"c", 0}})
    must(client.zadd(ctx, "z", score, name));
  must(client.zrem(ctx, "z", "c"));
  EXPECT_EQ(must(client.zscore(ctx, "z", "b")), 1.5);
  EXPECT_THAT(must(client.zrange(ctx, "z")), ElementsAre(Pair("b", 1.5), Pair("a", HUGE_VAL)));
}

GO_TEST(Redis, ErrorsAndMismatchesLeaveTheConnectionWell) {
  const redis::Client client = fresh_redis(ctx);
  const auto id = must(client.command<int>(ctx, "CLIENT", "ID"));
  must(client.set(ctx, "n", "300"));
  EXPECT_EQ(client.lpop(ctx, "n").error().find_detail<redis::ServerError>()->kind, "WRONGTYPE");
  EXPECT_TRUE(client.get<std::uint8_t>(ctx, "n").error() == Code::mismatch);
  EXPECT_TRUE(client.command<std::string>(ctx, "GET", "none").error() == Code::mismatch);
  EXPECT_TRUE(client.command<std::vector<int>>(ctx, "GET", "n").error() == Code::mismatch);
  EXPECT_THAT(message_of(client.command(ctx, "LOGIN", "sesame")),
              AllOf(HasSubstr("unknown command"), Not(HasSubstr("sesame"))));
  for (const char* name : {"multi", "Select", "SUBSCRIBE", "MONITOR", "RESET", "HELLO", "WAIT"}) {
    EXPECT_FAILS(client.command(ctx, name, 1), std::errc::invalid_argument);
  }
  EXPECT_FAILS(client.pipeline(ctx, redis::Batch().add("PING").add("client", "reply", "off")),
               std::errc::invalid_argument);
  EXPECT_FALSE(must(client.command(ctx, "COMMAND", "DOCS")).elements.empty());  // it is nested a dozen deep
  EXPECT_EQ(must(client.command<int>(ctx, "CLIENT", "ID")), id);
}

GO_TEST(Redis, UrlsPasswordsAndTls) {
  const redis::Client admin = fresh_redis(ctx);
  must(admin.command(ctx, "ACL", "SETUSER", "ann", "reset", "on", ">p@ss/w:rd%", "~*", "+get", "+set", "+select",
                     "+multi"));
  const std::string place = fmt::format("{}:{}", server_host(), redis_port);
  const net::TlsClient trusting = must(net::TlsClient::load(ctx, {.ca_file = server_folder() / "cert.pem"}));
  const std::string secure = fmt::format("rediss://{}:{}/3", server_host(), redis_port + 1);
  must(must(redis::connect(ctx, secure, {.tls = trusting})).set(ctx, "where", "three"));
  EXPECT_THAT(message_of(redis::connect(ctx, secure)), HasSubstr("certificate"));
  for (const std::string& url :
       {"redis://ann:p%40ss%2Fw%3Ard%25@" + place + "/3", " REDIS://ann:p@ss/w:rd%@" + place + "/3/\n",
        "valkey://" + place + "?db=3&username=ann&password=p@ss/w:rd%", place + "/3",
        "unix://" + (server_folder() / "redis.sock?db=3").string()}) {
    EXPECT_EQ(must(must(redis::connect(ctx, url)).get(ctx, "where")), "three") << url;
  }
  EXPECT_OK(redis::connect(ctx, "redis://ann@" + place, {.password = "p@ss/w:rd%"}));
  for (const std::string& url :
       {"redis://ann:sesame@" + place, "http://:sesame@" + place, std::string("redis://ann:sesame"),
        "redis://" + place + "?username=a@b&password=sesame", "redis://" + place + "/sesame",
        "redis://" + place + "?sesame", std::string()}) {
    EXPECT_THAT(message_of(redis::connect(ctx, url)), AllOf(HasSubstr("Redis"), Not(HasSubstr("sesame")))) << url;
  }
  EXPECT_THAT(message_of(redis::connect(ctx, "redis://" + place + "/9999")), HasSubstr("out of range"));

  must(admin.command(ctx, "CONFIG", "SET", "requirepass", "sesame"));
  const Defer restore([&] { must(admin.command(ctx, "CONFIG", "SET", "requirepass", "")); });
  EXPECT_THAT(message_of(redis::connect(ctx, place)), HasSubstr("NOAUTH"));
  for (const char* start : {"redis://:sesame@", "redis://sesame@"}) EXPECT_OK(redis::connect(ctx, start + place));
}

GO_TEST(Redis, GoroutinesShareOneConnectionAndItsSends, .procs = 1) {
  fresh_redis(ctx);
  const Relay relay(ctx, redis_port);
  const redis::Client client = must(redis::connect(ctx, relay.address()));
  const auto id = must(client.command<int>(ctx, "CLIENT", "ID"));
  const int before = relay.requests();
  in_parallel(200, [&](int) { EXPECT_EQ(must(client.command<int>(ctx, "CLIENT", "ID")), id); });
  EXPECT_LT(relay.requests() - before, 100);
}

GO_TEST(Redis, PipelinesAndTransactions) {
  const redis::Client client = fresh_redis(ctx, {.max_connections = 1});
  redis::Batch batch;
  batch.add("SET", "a", "text").add("INCR", "a").add("INCR", "n");
  for (const Result<redis::Replies>& outcome : {client.pipeline(ctx, batch), client.transaction(ctx, batch)}) {
    EXPECT_THAT(message_of(outcome), StartsWith("command 2: ERR value is not an integer"));
    EXPECT_OK(outcome.error().find_detail<redis::Replies>()->at(2).as<int>());
  }
  EXPECT_THAT(message_of(client.transaction(ctx, redis::Batch().add("INCR", "n").add("INCR"))),
              HasSubstr("did not run: command 2"));
  EXPECT_EQ(must(client.transaction(ctx, redis::Batch().add("INCR", "n"))).at(0).as<int>(), 3);
  EXPECT_EQ(must(client.pipeline(ctx, redis::Batch().add("INCR", "n").add("WAIT", 0, 0))).size(), 2);
  EXPECT_TRUE(must(client.pipeline(ctx, {})).empty() && must(client.transaction(ctx, {})).empty());

  // Neither leaves its key watched for the next caller.
  EXPECT_FAILS(client.watch(ctx, {"n"}, [](const redis::Reads&, redis::Batch&) { return fail(Errc::empty); }),
               Errc::empty);
  const auto panic = [](const redis::Reads&, redis::Batch&) -> Result<> { throw std::range_error("x"); };
  EXPECT_THROW(std::ignore = client.watch(ctx, {"n"}, panic), std::range_error);
  must(client.incr(ctx, "n"));
  EXPECT_EQ(must(client.transaction(ctx, redis::Batch().add("GET", "n"))).at(0).text, "5");
}

GO_TEST(Redis, WatchRunsItsPlanAgainAfterAChange) {
  const redis::Client client = fresh_redis(ctx);
  int plans = 0;
  must(client.watch(ctx, {"n"}, [&](const redis::Reads& reads, redis::Batch& batch) -> Result<> {
    batch.add("SET", "n", DUNLIN_TRY(reads.get<int>(ctx, "n")).value_or(0) + 1);
    if (++plans < 3) must(client.incr(ctx, "n", 10));
    return {};
  }));
  EXPECT_EQ(must(client.get<int>(ctx, "n")), 21);
  const auto spoil = [&](const redis::Reads&, redis::Batch&) { return client.command<void>(ctx, "INCR", "n"); };
  EXPECT_TRUE(client.watch(ctx, {"n"}, spoil).error() == Code::conflict);
}

GO_TEST(Redis, ScriptsAreLoadedWhenTheServerLacksThem) {
  const redis::Client client = fresh_redis(ctx);
  const redis::Script add("return redis.call('INCRBY', KEYS[1], ARGV[1])");
  for (int n = 1; n <= 4; ++n) {
    EXPECT_EQ(must(client.run<int>(ctx, add, {"n"}, 5)), 5 * n);
    if (n == 2) must(client.command(ctx, "SCRIPT", "FLUSH"));
  }
  EXPECT_TRUE(client.run(ctx, redis::Script("nonsense"), {}).error() == Code::server_error);
  EXPECT_THAT(message_of(client.run(ctx, redis::Script("return redis.error_reply('MOVED 1 a:1')"), {})),
              HasSubstr("Cluster is not supported"));
  const redis::Script deep("local t = {} for i = 1, 200 do t = {t} end return t");
  EXPECT_THAT(message_of(client.run(ctx, deep, {})), HasSubstr("nested"));
  EXPECT_OK(client.run(ctx, add, {"n"}, 1));
}

GO_TEST(Redis, BlockingCommandsHoldUpNothingElse) {
  const redis::Client client = fresh_redis(ctx, {.max_connections = 1});
  std::atomic<int> sum = 0;
  in_parallel(31, [&](int n) {
    if (n < 29) sum += std::stoi(must(client.blpop(ctx, "jobs")));
    if (n == 29) must(client.command(ctx, "xread", "block", 0, "STREAMS", "log", 0));
    if (n != 30) return;
    wait_until([&] { return count_in_info(ctx, client, "blocked_clients") == 30; });
    must(client.transaction(ctx,
                            redis::Batch().add("RPUSH", "jobs", std::vector(29, 2)).add("XADD", "log", "*", "a", 1)));
  });
  EXPECT_EQ(sum, 58);
  EXPECT_FAILS(client.blpop(ctx.with_timeout(5ms), "jobs"), Errc::deadline_exceeded);
  wait_until([&] { return count_in_info(ctx, client, "blocked_clients") == 0; });
}

GO_TEST(RedisCancel, TenThousandAtRandomMomentsShiftNoReply) {
  const redis::Client client = fresh_redis(ctx);
  const redis::Script script("redis.call('RPUSH', 'done', ARGV[1]) return ARGV[1]");
  const auto call = [&](const Context& until, int n) -> Result<int> {
    const redis::Batch batch = redis::Batch().add("RPUSH", "done", n).add("ECHO", n);
    if (n / 2 % 4 == 0) return client.command<int>(until, "ECHO", n);
    if (n / 2 % 4 == 1) return client.run<int>(until, script, {}, n);
    return DUNLIN_TRY(n / 2 % 4 == 2 ? client.pipeline(until, batch) : client.transaction(until, batch))
        .at(1)
        .as<int>();
  };
  std::atomic<int> next = 0;
  std::atomic<int> cancelled = 0;
  Mutex mutex;
  std::multiset<int> succeeded;
  std::set<int> unknown;
  in_parallel(32, [&](int) {
    for (Duration longest = 1ms; cancelled < scaled(10'000);) {
      const int n = next++;
      const RandomEnd end(ctx, n, longest);
      const Result<int> got = call(end.ctx, n);
      longest = got ? longest * 98 / 100 : longest * 102 / 100 + 1us;
      ASSERT_EQ(must(client.command<int>(ctx, "ECHO", -n)), -n);
      const std::scoped_lock lock(mutex);
      if (got) {
        ASSERT_EQ(*got, n);
        if (n / 2 % 4 != 0) succeeded.insert(n);
      } else {
        ++cancelled;
        ASSERT_EQ(error_of(got), error_of(end.ctx.check()));
        if (redis::outcome_is_unknown(got.error())) unknown.insert(n);
      }
    }
  });
  std::multiset<int> stored;
  for (const int n : must(client.lrange<int>(ctx, "done"))) {
    if (unknown.erase(n) == 0) stored.insert(n);
  }
  EXPECT_TRUE(stored == succeeded) << stored.size() << " are stored, and " << succeeded.size() << " succeeded";
  EXPECT_GT(succeeded.size(), 0);
}

GO_TEST(RedisCancel, ACancelledPopLosesNoElement) {
  const redis::Client client = fresh_redis(ctx);
  std::size_t popped = 0;
  std::size_t unknown = 0;
  constexpr int rounds = scaled(2000);
  for (int n = 0; n < rounds; ++n) {
    const RandomEnd push_at(ctx, n + rounds, 300us);
    Future<std::int64_t> pushed = async(ctx, [&] { return push_at.ctx.wait(), client.rpush(ctx, "jobs", n); });
    const Result<std::string> job = client.blpop(RandomEnd(ctx, n, 400us).ctx, "jobs");
    must(pushed.wait());
    popped += static_cast<std::size_t>(must(client.del(ctx, "jobs"))) + (job ? 1 : 0);
    if (!job && redis::outcome_is_unknown(job.error())) ++unknown;
  }
  EXPECT_LE(popped, rounds);
  EXPECT_GE(popped + unknown, rounds);
}

GO_TEST(RedisFaults, KillsUnderLoadRepeatNothingAndFailNoRead) {
  const redis::Client client = fresh_redis(ctx, {.reconnect_timeout = 1min});
  std::atomic<int> next = 0;
  std::atomic<bool> is_over = false;
  Mutex mutex;
  std::map<int, std::optional<Error>> outcomes;
  in_parallel(17, [&](int worker) {
    if (worker == 0) {
      const Defer end([&] { is_over = true; });
      for (const char* order : {"kill", "stop", "kill", "start"}) {
        wait_until([&, enough = next + 500] { return next > enough; });
        order_server(order);
        order_server("start");
      }
    }
    while (!is_over) {
      const int n = next++;
      const redis::Batch batch = redis::Batch().add("RPUSH", "done", n);
      const std::optional<Error> error =
          error_of(n % 2 == 0 ? client.pipeline(ctx, batch) : client.transaction(ctx, batch));
      ASSERT_EQ(must(client.command<int>(ctx, "ECHO", n)), n);
      const std::scoped_lock lock(mutex);
      outcomes[n] = error;
    }
  });
  const auto stored = must(client.command<std::multiset<int>>(ctx, "LRANGE", "done", 0, -1));
  for (const auto& [n, error] : outcomes) {
    if (error && *error == Code::outcome_unknown) {
      EXPECT_LE(stored.count(n), 1);
    } else {
      EXPECT_EQ(stored.count(n), error ? 0 : 1);
    }
  }
}

GO_TEST(RedisFaults, OnlyAReadIsRepeatedWhenItsReplyIsLost) {
  fresh_redis(ctx);
  Relay relay(ctx, redis_port);
  const redis::Client client = must(redis::connect(ctx, relay.address(), {.reply_timeout = 1s}));
  relay.lose_answer_to("INCR");
  EXPECT_TRUE(client.incr(ctx, "n").error() == Code::outcome_unknown);
  relay.lose_answer_to("EXEC");
  EXPECT_TRUE(client.transaction(ctx, redis::Batch().add("INCR", "n")).error() == Code::outcome_unknown);
  relay.lose_answer_to("GET");
  EXPECT_EQ(must(client.get<int>(ctx, "n")), 2);

  relay.silence();
  EXPECT_FAILS(client.incr(ctx.with_timeout(50ms), "n"), Errc::deadline_exceeded);
  wait_until([&] { return client.get<int>(ctx.with_timeout(50ms), "n") == 2; });
}

GO_TEST(RedisFaults, ARepliesBytesMayComeOneAtATimeOrBeNonsense) {
  net::Listener listener = must(net::listen("127.0.0.1:0"));
  const auto ask = [&](std::string_view reply) {
    const Future<> server = async(ctx, [&](const Context& until) -> Result<> {
      net::Conn conn = DUNLIN_TRY(listener.accept(until));
      std::array<char, 256> request{};
      for (const std::string_view answer : {std::string_view("+PONG\r\n:1\r\n"), reply}) {
        DUNLIN_TRY(conn.read(until, request));
        for (const char& each : answer) {
          DUNLIN_TRY(conn.write(until, {&each, 1}));
          yield();
        }
      }
      return {};
    });
    using Reply = std::vector<std::optional<std::string>>;
    return must(redis::connect(ctx, listener.address().to_string())).command<Reply>(ctx, "ODD");
  };
  EXPECT_THAT(must(ask("*4\r\n$4\r\n\r\n\r\n\r\n$-1\r\n:-7\r\n+\r\n")),
              ElementsAre("\r\n\r\n", std::nullopt, "-7", ""));
  for (const char* nonsense :
       {"HTTP/1.1 400 Bad\r\n", "\r\n", "$1\r\nab\r\n", "*-2\r\n", "$99999999999999\r\nx", "*99999999999999\r\n"}) {
    EXPECT_TRUE(ask(nonsense).error() == Code::outcome_unknown) << nonsense;
  }
}

}  // namespace test::commands

#include "grpc/stage.hpp"
#include "simulation/chaos.hpp"

namespace test {
namespace {

/// Starts the host `rpc`, whose `Both` echoes. Returns a count of the calls that it is serving.
std::shared_ptr<int> host_rpc() {
  auto running = std::make_shared<int>();
  sim::host("rpc", [running](const Context& ctx) {
    Scripted service({.both = [&](grpc::Call& call, Words& in, Answers& out) {
      ++*running;
      const Defer uncount([&] { --*running; });
      return echo_words(call, in, out);
    }});
    std::ignore = http::serve(ctx, ":50051", grpc::routes({service}), {.drain_timeout = 1s, .stream_window = 64 << 10});
  });
  return running;
}

/// The echoes must be the start of what was sent, and all of it if the stream ends well.
Result<> chat(const Context& ctx, const trial::Trial::Client& client, std::size_t id) {
  std::vector<std::string> words(sim::random(6));
  for (std::string& each : words) each = pattern(id += 100, one_of({0U, 20U, 40'000U}));
  auto stream = client.Both(ctx);
  WaitGroup sender;
  sender.go([&] {
    for (const std::string& each : words) {
      sleep(some_time(30ms));
      if (!stream.send(word(each))) return;
    }
    stream.close_send();
  });
  for (std::size_t heard = 0;; ++heard) {
    const std::optional<Word> echo = DUNLIN_TRY(stream.recv());
    EXPECT_TRUE(echo ? heard < words.size() && echo->text() == words[heard] : heard == words.size()) << heard;
    if (!echo) return {};
  }
}

DUNLIN_SIMULATION(Grpc, UnderFaultsAStreamIsWholeOrSaysThatItIsNot, .seeds = usual_seeds) {
  const std::shared_ptr<int> running = host_rpc();
  const trial::Trial::Client client{grpc::Channel("rpc:50051")};
  with_faults("test", "rpc", [&] {
    together(3, [&](std::size_t number) {
      for (int i = 0; i < 2; ++i) {
        const Result<> outcome = chat(ctx.with_timeout(some_time(1min)), client, number);
        EXPECT_TRUE(outcome || grpc::code_of(outcome.error()) == Code::unavailable ||
                    grpc::code_of(outcome.error()) == Code::deadline_exceeded)
            << status_of(outcome);
      }
    });
  });
  sleep(2min);
  EXPECT_EQ(*running, 0);
  EXPECT_EQ(status_of(chat(ctx, client, 0)), "OK");
}

DUNLIN_SIMULATION(Grpc, ACancelledStreamEndsItsHandlerAndHarmsNoOther, .seeds = usual_seeds) {
  const std::shared_ptr<int> running = host_rpc();
  const trial::Trial::Client client{grpc::Channel("rpc:50051")};
  together(4, [&](std::size_t number) {
    if (number % 2 == 0) {
      EXPECT_EQ(status_of(chat(ctx, client, number)), "OK");
      return;
    }
    Future<> call = async(ctx, [&](const Context& own) { return chat(own, client, number); });
    sleep(some_time(50ms));
    call.cancel();
    EXPECT_THAT(status_of(call.wait()), testing::AnyOf("OK", StartsWith("CANCELLED")));
  });
  sim::settle();
  EXPECT_EQ(*running, 0);
}

}  // namespace
}  // namespace test

#include <random>

#include "support/go_test.hpp"

namespace test {
namespace {

constexpr std::uint64_t seeds = 6;

/// Runs `body` under a shuffled scheduler, once for each seed.
void for_each_seed(void (*body)(const Context&, std::uint64_t seed)) {
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    EXPECT_OK(run_test({.shuffle_seed = seed}, [&](const Context& ctx) { body(ctx, seed); })) << "seed " << seed;
  }
}

/// Contexts that end at awkward moments.
class Chaos {
 public:
  Chaos(Context ctx, std::uint64_t seed, std::uint64_t actor) : ctx_(std::move(ctx)), random_(seed * 1000 + actor) {}

  std::size_t pick(std::size_t count) { return random_() % count; }

  Context impatient() {
    if (pick(2) == 0) return ctx_.with_timeout(1us * pick(100));
    CancelContext child = ctx_.with_cancel();
    cancellers_.go([child] { child.cancel(); });
    return child;
  }

 private:
  Context ctx_;
  std::mt19937_64 random_;
  WaitGroup cancellers_;
};

using Token = std::unique_ptr<std::size_t>;
using Channels = std::array<Chan<Token>, 3>;

// NOLINTBEGIN(bugprone-use-after-move): a send that fails must not move
bool try_to_send(Chaos& chaos, const Channels& channels, Token& token) {
  const Chan<Token>& one = channels[chaos.pick(3)];
  const Chan<Token>& other = channels[chaos.pick(3)];
  const auto sent = [] { return true; };
  switch (chaos.pick(4)) {
    case 0: return one.try_send(std::move(token)).has_value();
    case 1: return one.send(chaos.impatient(), std::move(token)).has_value();
    case 2:
      return select(on_send(one, std::move(token), sent), on_send(other, std::move(token), sent),
                    on_done(chaos.impatient(), [] { return false; }));
    default: one.send(std::move(token)); return true;
  }
}
// NOLINTEND(bugprone-use-after-move)

Token try_to_receive(Chaos& chaos, const Channels& channels) {
  const Chan<Token>& one = channels[chaos.pick(3)];
  const auto received = [](std::optional<Token> token) { return std::move(token).value_or(nullptr); };
  switch (chaos.pick(3)) {
    case 0: return one.try_recv().value_or(nullptr);
    case 1: return one.recv(chaos.impatient()).value_or(nullptr);
    default:
      return select(on_recv(channels[2], received), on_recv(one, received), on_recv(channels[0], received),
                    on_timeout(1us * chaos.pick(100), [] { return Token(); }));
  }
}

TEST(Conservation, EveryValueIsReceivedOnceOrStaysWithItsSender) {
  for_each_seed([](const Context& ctx, std::uint64_t seed) {
    constexpr std::size_t actors = 8;
    constexpr std::size_t each = scaled(1500);
    const Channels channels = {Chan<Token>(), Chan<Token>(1), Chan<Token>(seed)};
    std::vector<int> owners(actors * each);
    std::atomic<bool> stop = false;
    WaitGroup receivers;
    WaitGroup senders;
    for (std::size_t actor = 0; actor < actors; ++actor) {
      senders.go([&, actor] {
        Chaos chaos(ctx, seed, actor);
        for (std::size_t id = actor * each; id < (actor + 1) * each; ++id) {
          Token token = std::make_unique<std::size_t>(id);
          const bool sent = try_to_send(chaos, channels, token);
          ASSERT_EQ(token == nullptr, sent);
          if (!sent) ++owners[id];
        }
      });
      receivers.go([&, actor] {
        for (Chaos chaos(ctx, seed, actors + actor); !stop;) {
          if (const Token token = try_to_receive(chaos, channels)) ++owners[*token];
        }
      });
    }
    senders.wait();
    stop = true;
    for (const Chan<Token>& channel : channels) {
      channel.close();
      for (const Token& token : channel) ++owners[*token];
    }
    receivers.wait();
    EXPECT_EQ(std::ranges::count(owners, 1), std::ssize(owners));
  });
}

/// What the locks guard. Its plain fields let TSan see a lock that does not order them.
struct Guarded {
  void use(Chaos& chaos) {
    const std::size_t weight = 1 + chaos.pick(5);
    const auto linger = [&] {
      if (chaos.pick(4) == 0) yield();
    };
    if (chaos.pick(2) == 0 ? mutex.lock(chaos.impatient()).has_value() : (mutex.lock(), true)) {
      const int before = counted;
      linger();
      counted = before + 1;
      ++expected;
      mutex.unlock();
    }
    if (chaos.pick(4) == 0 && shared.lock(chaos.impatient())) {
      ++halves;
      linger();
      ++halves;
      shared.unlock();
    } else if (shared.lock_shared(chaos.impatient())) {
      linger();
      EXPECT_EQ(halves % 2, 0);
      shared.unlock_shared();
    }
    if (semaphore.acquire(chaos.impatient(), weight)) {
      EXPECT_LE(held += weight, 5);
      linger();
      held -= weight;
      semaphore.release(weight);
    }
  }

  Mutex mutex;
  int counted = 0;
  std::atomic<int> expected = 0;
  RWMutex shared;
  int halves = 0;
  Semaphore semaphore{5};
  std::atomic<std::size_t> held = 0;
};

TEST(Conservation, LocksExcludeAndAreAllFreeAtTheEnd) {
  for_each_seed([](const Context& ctx, std::uint64_t seed) {
    Guarded guarded;
    const auto act = [&](std::uint64_t actor) {
      Chaos chaos(ctx, seed, actor);
      for (int i = 0; i < scaled(600); ++i) guarded.use(chaos);
    };
    {
      WaitGroup group;
      for (std::uint64_t actor = 1; actor <= 10; ++actor) group.go([&, actor] { act(actor); });
      blocking([&] { act(0); });  // a plain thread
    }
    EXPECT_EQ(guarded.counted, guarded.expected);
    EXPECT_TRUE(guarded.mutex.try_lock() && guarded.shared.try_lock() && guarded.semaphore.try_acquire(5));
  });
}

#ifdef DUNLIN_TSAN
TEST(Conservation, TsanReportsARacePlantedBetweenTwoGoroutines) {
  const auto race = [] {
    static volatile int unguarded = 0;
    std::atomic<int> arrived = 0;
    WaitGroup pair;
    for (int i = 0; i < 2; ++i) {
      pair.go([&] {
        arrived.fetch_add(1, std::memory_order_relaxed);
        while (arrived.load(std::memory_order_relaxed) < 2) {
        }
        for (int step = 0; step < 100'000; ++step) unguarded = unguarded + 1;
      });
    }
  };
  EXPECT_DEATH(_exit(run(race)), "data race");
}
#endif

}  // namespace
}  // namespace test

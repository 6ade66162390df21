// A name server that does not answer.
#include <dunlin/net.hpp>

#include <dlfcn.h>
#include <netdb.h>

#include "support/hazards.hpp"
#include "support/process.hpp"

namespace test {
std::atomic<ThreadGate*> name_server = nullptr;
}

/// A name that ends in ".slow" waits at the gate, and is then 127.0.0.1.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* host, const char* port, const addrinfo* wanted, addrinfo** found) {
  const bool is_slow = host != nullptr && std::string_view(host).ends_with(".slow");
  if (is_slow) test::name_server.load()->pass();
  const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  return real(is_slow ? "127.0.0.1" : host, port, wanted, found);
}

namespace test {
namespace {

GO_TEST(SlowNames, CallersShareOneLookUpAlsoWhenTheFirstGivesUp) {
  ThreadGate gate;
  name_server = &gate;
  const CancelContext impatient = ctx.with_cancel();
  WaitGroup first;
  first.go([&] { EXPECT_FAILS(net::resolve(impatient, "a.slow:1"), Errc::canceled); });
  gate.await_arrivals(1);

  WaitGroup others;
  for (int port = 1; port <= 100; ++port) {
    others.go([&, port] { EXPECT_EQ(must(net::resolve(ctx, fmt::format("a.slow:{}", port))).at(0).port(), port); });
  }
  wait_until_others_park();
  impatient.cancel();
  first.wait();
  wait_until_others_park();
  gate.open();
  others.wait();
  EXPECT_EQ(gate.arrivals(), 1);

  EXPECT_OK(net::resolve(ctx, "a.slow:1"));
  EXPECT_EQ(gate.arrivals(), 2);  // nothing was cached
}

GO_TEST(SlowNames, LeaveThreadsForFiles, .max_blocking_threads = 8) {
  ThreadGate gate;
  name_server = &gate;
  WaitGroup group;
  for (int i = 0; i < 50; ++i) group.go([&, i] { EXPECT_OK(net::resolve(ctx, fmt::format("{}.slow:1", i))); });
  gate.await_arrivals(2);
  wait_until_others_park();

  const TempFolder folder;
  EXPECT_OK(file::write(ctx.with_timeout(20s), folder / "unrelated", "x"));
  EXPECT_FAILS(net::resolve(ctx.with_timeout(1ms), "one-more.slow:1"), Errc::deadline_exceeded);
  EXPECT_EQ(gate.arrivals(), 2);
  gate.open();
}

GO_TEST(SlowNames, ALookUpThatWasWithdrawnIsMadeByTheNextCaller, .max_blocking_threads = 1) {
  ThreadGate gate;
  WaitGroup group;
  group.go([&] { blocking([&] { gate.pass(); }); });
  gate.await_arrivals(1);

  const CancelContext impatient = ctx.with_cancel();
  WaitGroup first;
  first.go([&] { EXPECT_FAILS(net::resolve(impatient, "localhost:1"), Errc::canceled); });
  wait_until_others_park();
  group.go([&] { EXPECT_OK(net::resolve(ctx, "localhost:1")); });
  wait_until_others_park();
  impatient.cancel();
  first.wait();
  gate.open();
}

}  // namespace
}  // namespace test

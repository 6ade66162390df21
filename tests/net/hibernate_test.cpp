#include <dunlin/test.hpp>

#include "support/certificates.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

template <class OnOpen>
Serving hibernating(const Context& ctx, OnOpen on_open, const net::ServeOptions& options = {}) {
  return {ctx, [=](const Context& until, net::Listener listener) {
            return net::serve_hibernating(until, std::move(listener), on_open, options);
          }};
}

/// Takes one byte a call, and answers it with the number of calls so far.
Result<net::OnInput> count_bytes(const Context& /*ctx*/, net::Conn& conn) {
  return [&conn, calls = 0](const Context& ctx) mutable -> Result<> {
    char byte = 0;
    DUNLIN_TRY(conn.read(ctx, {&byte, 1}));
    if (byte == '!') throw std::runtime_error("boom");
    if (byte == '.') return fail(Errc::closed);
    return conn.write(ctx, std::to_string(++calls));
  };
}

std::string counts_for(const Context& ctx, net::Conn& conn, std::string_view bytes) {
  must(conn.write(ctx, bytes));
  std::string answer(bytes.size(), '\0');
  must(net::Reader(conn).read_exact(ctx, answer));
  return answer;
}

GO_TEST(Hibernating, AConnectionKeepsItsStateAndNoStack) {
  const Serving server = hibernating(ctx, count_bytes);
  net::Conn first = must(net::dial(ctx, server.address()));
  net::Conn second = must(net::dial(ctx, server.address()));
  EXPECT_EQ(counts_for(ctx, first, "abc"), "123");
  EXPECT_EQ(counts_for(ctx, second, "a"), "1");
  wait_until([] { return dump_goroutines().contains("[hibernating"); });
  EXPECT_EQ(counts_for(ctx, first, "d"), "4");
}

DUNLIN_TEST(Hibernating, OtherTimersPassACrowdThatTimesOut, .runtime = {.procs = 1}, .fake_clock = true) {
  constexpr int crowd = 300;
  std::atomic<int> closed = 0;
  const auto count_closes = [&](const Context&, net::Conn&) -> Result<net::OnInput> {
    return [end = std::shared_ptr<void>(nullptr, [&](void*) { ++closed; })](const Context&) { return Result<>(); };
  };
  const Serving server = hibernating(ctx, count_closes, {.idle_timeout = 1min});
  std::vector<net::Conn> clients;
  std::atomic<int> closed_before_last_sleeper = 0;
  WaitGroup sleepers;
  for (int i = 0; i < crowd; ++i) {
    clients.push_back(must(net::dial(ctx, server.address())));
    sleepers.go([&] {
      sleep(1min);
      closed_before_last_sleeper = closed.load();
    });
  }
  sleepers.wait();
  EXPECT_LT(closed_before_last_sleeper, crowd * 3 / 4);
  sleep(1s);
  EXPECT_EQ(closed, crowd);
}

GO_TEST(Hibernating, ACrowdIsClosedBesideABusyLoopInFewOfItsSlices, .procs = 1) {
  constexpr int crowd = 400;
  WaitGroup open;
  open.add(crowd);
  const auto watch_close = [&](const Context&, net::Conn&) -> Result<net::OnInput> {
    return [end = std::shared_ptr<void>(nullptr, [&](void*) { open.done(); })](const Context&) { return Result<>(); };
  };
  const Serving server = hibernating(ctx, watch_close);
  std::vector<net::Conn> clients(crowd);
  for (net::Conn& client : clients) client = must(net::dial(ctx, server.address()));
  wait_until_others_park();

  std::atomic<bool> stop = false;
  WaitGroup loop;
  loop.go([&, empty = Chan<int>()] {
    while (!stop) std::ignore = empty.try_recv();
  });
  const std::uint64_t before = stats().preemptions;
  clients.clear();
  open.wait();
  stop = true;
  EXPECT_LT(stats().preemptions - before, crowd / 2);
}

GO_TEST(Hibernating, BytesThatTlsHasDecryptedCountAsInput) {
  const Authority authority;
  const Serving server = hibernating(ctx, count_bytes, {.tls = authority.server(ctx)});
  net::Conn conn = must(authority.client(ctx).dial(ctx, server.address().to_string()));
  EXPECT_EQ(counts_for(ctx, conn, "abc"), "123");
  EXPECT_EQ(counts_for(ctx, conn, "d"), "4");
}

GO_TEST(Hibernating, WhatCameBeforeAHalfCloseIsAnswered) {
  const Serving server = hibernating(ctx, count_bytes);
  net::Conn conn = must(net::dial(ctx, server.address()));
  must(conn.write(ctx, "ab"));
  must(conn.close_write());
  EXPECT_EQ(read_to_end(ctx, conn), "12");
}

GO_TEST(Hibernating, AnErrorOrAPanicCostsOneConnection) {
  Serving server = hibernating(ctx, count_bytes);
  net::Conn bystander = must(net::dial(ctx, server.address()));
  const std::string log = stderr_of([&] {
    for (const char* last_words : {"a.", "a!"}) {
      net::Conn conn = must(net::dial(ctx, server.address()));
      must(conn.write(ctx, last_words));
      EXPECT_EQ(read_to_end(ctx, conn), "1");
    }
  });
  EXPECT_THAT(log, HasSubstr("boom"));
  EXPECT_EQ(stats().connection_errors, 0);
  EXPECT_EQ(counts_for(ctx, bystander, "a"), "1");
}

GO_TEST(Hibernating, SilenceAndADrainEndIt) {
  const Serving impatient = hibernating(ctx, count_bytes, {.idle_timeout = 1ms});
  net::Conn silent = must(net::dial(ctx, impatient.address()));
  EXPECT_EQ(read_to_end(ctx, silent), "");

  Serving patient = hibernating(ctx, count_bytes, {.idle_timeout = Duration::max()});
  net::Conn conn = must(net::dial(ctx, patient.address()));
  EXPECT_EQ(counts_for(ctx, conn, "a"), "1");
  EXPECT_OK(patient.stop());
  EXPECT_EQ(read_to_end(ctx, conn), "");
}

GO_TEST(Hibernating, AnotherGoroutineMayWriteAndClose) {
  const Chan<net::Conn*> opened(1);
  const Chan<bool> ended(1);
  const Serving server = hibernating(ctx, [&](const Context& /*ctx*/, net::Conn& conn) -> Result<net::OnInput> {
    opened.send(&conn);
    const std::shared_ptr<void> witness(nullptr, [&](void* /*null*/) { ended.send(true); });
    return [witness](const Context& /*ctx*/) { return Result<>(); };
  });
  net::Conn client = must(net::dial(ctx, server.address()));
  net::Conn* served = must(opened.recv(ctx));
  must(served->write(ctx, "news"));
  served->close();
  EXPECT_EQ(read_to_end(ctx, client), "news");
  EXPECT_OK(ended.recv(ctx));
}

GO_TEST(Hibernating, AnIdleConnectionMakesRoom) {
  const Serving server = hibernating(ctx, count_bytes, {.max_connections = 1});
  net::Conn first = must(net::dial(ctx, server.address()));
  EXPECT_EQ(counts_for(ctx, first, "a"), "1");
  net::Conn second = must(net::dial(ctx, server.address()));
  EXPECT_EQ(counts_for(ctx, second, "a"), "1");
  EXPECT_EQ(read_to_end(ctx, first), "");
}

}  // namespace
}  // namespace test

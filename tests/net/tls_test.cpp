#include <dunlin/test.hpp>

#include <openssl/err.h>

#include <atomic>
#include <ctime>

#include "support/certificates.hpp"
#include "support/sockets.hpp"

namespace test {
std::atomic<time_t> calendar_shift = 0;
}

/// OpenSSL reads the date here.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" time_t time(time_t* copy) noexcept {
  const time_t shifted = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()) + test::calendar_shift;
  return copy != nullptr ? *copy = shifted : shifted;
}

namespace test {
namespace {

struct Handshake {
  Result<net::Conn> client;
  Result<net::Conn> server;
};

/// A session belongs to a host and a port, and a Unix socket's port is always the same.
Handshake shake(const Context& ctx, const net::TlsClient& client, const net::TlsServer& server,
                std::string_view host = "localhost") {
  const TempFolder folder;
  ConnPair pair = connect_pair(ctx, "unix:" + (folder / "socket").string());
  Handshake done;
  WaitGroup group;
  group.go([&] { done.server = server.accept(ctx, std::move(pair.server)); });
  done.client = client.connect(ctx, std::move(pair.client), host);
  group.wait();
  return done;
}

ConnPair secure_pair(const Context& ctx, const net::TlsClient& client, const net::TlsServer& server,
                     std::string_view host = "localhost") {
  Handshake done = shake(ctx, client, server, host);
  ConnPair pair = {must(std::move(done.client)), must(std::move(done.server))};
  // In TLS 1.3 the tickets come with the first read.
  must(pair.server.write(ctx, "hello"));
  EXPECT_EQ(must(read_some(ctx, pair.client)), "hello");
  return pair;
}

ConnPair secure_pair(const Context& ctx) {
  const Authority authority;
  return secure_pair(ctx, authority.client(ctx), authority.server(ctx));
}

net::TlsInfo settled(const net::Conn& conn) {
  return conn.tls().value_or(net::TlsInfo());
}

GO_TEST(Tls, BothSidesSendAtOnce) {
  ConnPair pair = secure_pair(ctx);
  const std::string bytes = counted_bytes(scaled(16 << 20));
  WaitGroup group;
  for (net::Conn* conn : {&pair.client, &pair.server}) {
    group.go([&, conn] {
      EXPECT_OK(conn->write(ctx, bytes));
      EXPECT_OK(conn->close_write());
    });
    group.go([&, conn] { EXPECT_TRUE(must(read_to_end(ctx, *conn)) == bytes); });
  }
}

GO_TEST(Tls, AReadThatTimedOutLosesNothingAndACloseWakesTheNext) {
  ConnPair pair = secure_pair(ctx);
  EXPECT_FAILS(read_some(ctx.with_timeout(1ms), pair.server), Errc::deadline_exceeded);
  must(pair.client.write(ctx, "late"));
  EXPECT_EQ(must(read_some(ctx, pair.server)), "late");
  WaitGroup group;
  group.go([&] { EXPECT_FAILS(read_some(ctx, pair.server), Errc::closed); });
  wait_until_others_park();
  pair.server.close();
}

GO_TEST(Tls, TheClientRefusesAStrangerAnotherNameAndAnExpiredCertificate) {
  const Authority authority;
  const net::TlsServer server = authority.server(ctx);
  const net::TlsClient client = authority.client(ctx);
  EXPECT_OK(shake(ctx, client, server, "127.0.0.1").client);
  EXPECT_THAT(message_of(shake(ctx, client, server, "example.test").client), HasSubstr("mismatch"));
  EXPECT_THAT(message_of(shake(ctx, client, server, "127.0.0.2").client), HasSubstr("mismatch"));
  EXPECT_FAILS(shake(ctx, Authority().client(ctx), server).client, std::errc::protocol_error);
  EXPECT_FAILS(shake(ctx, net::TlsClient(), server).client, std::errc::protocol_error);

  const net::TlsServer expired =
      authority.server(ctx, {.certificates = {authority.issue("old", "DNS:localhost", -1h)}});
  EXPECT_THAT(message_of(shake(ctx, client, expired).client), HasSubstr("expired"));
  EXPECT_OK(shake(ctx, authority.client(ctx, {.insecure_skip_verify = true}), expired).client);
}

GO_TEST(Tls, TheNameChoosesTheCertificateAndTheServerTheProtocol) {
  const Authority authority;
  const net::TlsServer server = authority.server(
      ctx,
      {.certificates = {authority.issue(), authority.issue("wild", "DNS:*.example.test")}, .protocols = {"b", "a"}});
  const ConnPair pair = secure_pair(ctx, authority.client(ctx, {.protocols = {"a", "b"}}), server, "www.Example.test");
  EXPECT_EQ(settled(pair.client).peer_subject, "CN=wild");
  EXPECT_EQ(settled(pair.client).protocol, "b");
  EXPECT_THAT(settled(pair.server).server_name, testing::StrCaseEq("www.example.test"));
  EXPECT_EQ(settled(pair.server).version, "TLSv1.3");
  EXPECT_FAILS(shake(ctx, authority.client(ctx, {.protocols = {"c"}}), server).client, std::errc::protocol_error);
}

GO_TEST(Tls, ASessionIsResumedOnlyUnderItsOwnName) {
  const Authority authority;
  const net::TlsServer server = authority.server(ctx);
  const net::TlsClient client = authority.client(ctx);
  EXPECT_FALSE(settled(secure_pair(ctx, client, server).server).resumed);
  EXPECT_TRUE(settled(secure_pair(ctx, client, server).server).resumed);
  EXPECT_TRUE(settled(secure_pair(ctx, client, server).client).resumed);
  EXPECT_FAILS(shake(ctx, client, server, "example.test").client, std::errc::protocol_error);
}

GO_TEST(Tls, AServerCanAskWhoTheClientIs) {
  const Authority authority;
  const Authority stranger;
  const net::TlsServer strict = authority.server(ctx, {.client_ca_file = authority.file()});
  const net::TlsClient ann = authority.client(ctx, {.certificate = authority.issue("ann")});
  for (int i = 0; i < 2; ++i) EXPECT_EQ(settled(secure_pair(ctx, ann, strict).server).peer_subject, "CN=ann");
  EXPECT_FAILS(shake(ctx, authority.client(ctx), strict).server, std::errc::protocol_error);

  const net::TlsServer lenient =
      authority.server(ctx, {.client_ca_file = authority.file(), .client_certificate_optional = true});
  EXPECT_EQ(settled(secure_pair(ctx, authority.client(ctx), lenient).server).peer_subject, "");
  EXPECT_FAILS(shake(ctx, authority.client(ctx, {.certificate = stranger.issue("ann")}), lenient).server,
               std::errc::protocol_error);
}

GO_TEST(Tls, AReloadChangesNewConnectionsAndAFailedOneChangesNothing) {
  const Authority authority;
  const net::TlsServer server = authority.server(ctx);
  ConnPair old = secure_pair(ctx, authority.client(ctx), server);
  const net::Certificate renewed = authority.issue("localhost", "DNS:renewed.test");
  EXPECT_OK(server.reload(ctx));
  EXPECT_OK(shake(ctx, authority.client(ctx), server, "renewed.test").client);

  std::filesystem::remove(renewed.key_file);
  EXPECT_THAT(message_of(server.reload(ctx)), HasSubstr("localhost.key"));
  EXPECT_OK(shake(ctx, authority.client(ctx), server, "renewed.test").client);
  must(old.client.write(ctx, "still here"));
  EXPECT_EQ(must(read_some(ctx, old.server)), "still here");
}

GO_TEST(Tls, ABadFileIsNamed) {
  const Authority authority;
  const net::Certificate one = authority.issue("one");
  const net::Certificate two = authority.issue("two");
  const auto complaint = [&](const net::Certificate& files) {
    return message_of(net::TlsServer::load(ctx, {.certificates = {files}}));
  };
  EXPECT_THAT(complaint({one.cert_file, two.key_file}), HasSubstr("two.key"));
  EXPECT_THAT(complaint({one.key_file, two.key_file}), HasSubstr("one.key"));
  EXPECT_THAT(complaint({"/no/such.pem", two.key_file}), HasSubstr("/no/such.pem"));
  EXPECT_FALSE(net::TlsServer::load(ctx, {}));
}

GO_TEST(Tls, ASilentPeerIsDroppedAtTheHandshakeTimeout) {
  const Authority authority;
  ConnPair pair = connect_pair(ctx);
  EXPECT_FAILS(authority.server(ctx, {.handshake_timeout = 5ms}).accept(ctx, std::move(pair.server)),
               Errc::deadline_exceeded);
  pair = connect_pair(ctx);
  EXPECT_FAILS(authority.client(ctx, {.handshake_timeout = 5ms}).connect(ctx, std::move(pair.client), "localhost"),
               Errc::deadline_exceeded);
}

// OpenSSL keeps its errors for each thread, and takes any that it finds there for the present call's.
GO_TEST(Tls, FailuresElsewhereOnTheThreadDisturbNoConnection) {
  const Authority authority;
  const net::TlsServer tls = authority.server(ctx);
  const Serving server(ctx, [&](const Context& until, net::Listener listener) {
    const auto echo = [](const Context& conn_ctx, net::Conn conn) -> Result<> {
      for (;;) DUNLIN_TRY(conn.write(conn_ctx, DUNLIN_TRY(read_some(conn_ctx, conn))));
    };
    return net::serve(until, std::move(listener), echo, {.tls = tls});
  });
  net::Conn good = must(authority.client(ctx).dial(ctx, server.address().to_string()));
  for (int i = 0; i < 30; ++i) {
    net::Conn bad = must(net::dial(ctx, server.address()));
    must(bad.write(ctx, counted_bytes(100, static_cast<unsigned>(i))));
    ERR_raise(ERR_LIB_USER, 1);
    must(good.write(ctx, "ping"));
    ERR_raise(ERR_LIB_USER, 1);
    EXPECT_EQ(must(read_some(ctx, good)), "ping");
    EXPECT_FALSE(read_to_end(ctx, bad).value_or("").contains("ping"));
  }
}

GO_TEST(Tls, ResumptionDoesNotOutliveEitherCertificate) {
  const Defer restore([] { calendar_shift = 0; });
  for (const bool is_the_clients : {true, false}) {
    const Authority authority;
    const net::Certificate own = authority.issue("localhost", "DNS:localhost", is_the_clients ? 60min : 10min);
    const net::Certificate anns = authority.issue("ann", "DNS:ann", is_the_clients ? 10min : 60min);
    const net::TlsServer server = authority.server(ctx, {.certificates = {own}, .client_ca_file = authority.file()});
    const net::TlsClient ann = authority.client(ctx, {.certificate = anns});
    secure_pair(ctx, ann, server);
    EXPECT_TRUE(settled(secure_pair(ctx, ann, server).server).resumed);
    calendar_shift += 20min / 1s;
    EXPECT_THAT(message_of(shake(ctx, ann, server).server), HasSubstr("expired")) << is_the_clients;
  }
}

GO_TEST(Tls, AClientThatOnlyWritesAndClosesLosesNothing) {
  const Authority authority;
  ConnPair pair = connect_pair(ctx);
  const std::string bytes = counted_bytes(scaled(16 << 20));
  const CancelContext ticket_sent = ctx.with_cancel();
  WaitGroup group;
  group.go([&] {
    net::Conn client = must(authority.client(ctx).connect(ctx, std::move(pair.client), "localhost"));
    ticket_sent.wait();
    EXPECT_OK(client.write(ctx, bytes));
  });
  net::Conn server = must(authority.server(ctx).accept(ctx, std::move(pair.server)));
  ticket_sent.cancel();
  EXPECT_TRUE(read_to_end(ctx, server) == bytes);
}

GO_TEST(Tls, ASessionIsNotOfferedAgainAfterAFailure) {
  const Authority authority;
  const net::TlsServer server = authority.server(ctx);
  const net::TlsClient client = authority.client(ctx);
  secure_pair(ctx, client, server);
  EXPECT_TRUE(settled(secure_pair(ctx, client, server).client).resumed);
  EXPECT_FALSE(shake(ctx, client, Authority().server(ctx)).client);
  EXPECT_FALSE(settled(secure_pair(ctx, client, server).client).resumed);
}

GO_TEST(Tls, AServerMayTrustMoreAuthoritiesThanItCanName) {
  const Authority authority;
  const TempFolder folder;
  const std::string other = must(file::read(ctx, authority.issue(std::string(64, 'n')).cert_file));
  std::string bundle = must(file::read(ctx, authority.file()));
  for (int i = 0; i < 900; ++i) bundle += other;
  folder.put("bundle.pem", bundle);
  const ConnPair pair = secure_pair(ctx, authority.client(ctx, {.certificate = authority.issue("ann")}),
                                    authority.server(ctx, {.client_ca_file = folder / "bundle.pem"}));
  EXPECT_EQ(settled(pair.server).peer_subject, "CN=ann");
}

GO_TEST(Tls, TheCommonNameNamesNoHost) {
  const Authority authority;
  const net::TlsServer server = authority.server(ctx, {.certificates = {authority.issue("localhost", "IP:192.0.2.1")}});
  EXPECT_THAT(message_of(shake(ctx, authority.client(ctx), server).client), HasSubstr("hostname mismatch"));
}

// OpenSSL's own clock stands still here, so it is the keys that decide and not the tickets' ages.
DUNLIN_TEST(Tls, TicketKeysAreReplacedAndThenForgotten, .fake_clock = true) {
  const Authority authority;
  const net::TlsServer server = authority.server(ctx);
  const auto resumes = [&](const net::TlsClient& client) {
    return settled(secure_pair(ctx, client, server).server).resumed;
  };
  const net::TlsClient regular = authority.client(ctx);
  const net::TlsClient rare = authority.client(ctx);
  EXPECT_FALSE(resumes(regular));
  EXPECT_FALSE(resumes(rare));
  for (int i = 0; i < 3; ++i) {
    sleep(50min);
    EXPECT_TRUE(resumes(regular));
  }
  EXPECT_FALSE(resumes(rare));
  sleep(2h);
  EXPECT_FALSE(resumes(regular));
}

GO_TEST(Tls, ClientsWithNoOptionsReadTheSystemsAuthoritiesOnce) {
  const net::TlsServer server = Authority().server(ctx);
  EXPECT_FALSE(shake(ctx, net::TlsClient(), server).client);
  const std::uint64_t before = stats().blocking_calls;
  EXPECT_THAT(message_of(shake(ctx, net::TlsClient(), server).client), HasSubstr("not trusted"));
  EXPECT_EQ(stats().blocking_calls, before);
}

}  // namespace
}  // namespace test

// Where a client's connections go: a name's addresses, Unix sockets, and forward proxies.
#include <dunlin/http/test.hpp>

#include <deque>

#include "client/forward_proxy.hpp"
#include "support/certificates.hpp"
#include "support/scripted_server.hpp"
#include "support/simulated_test.hpp"
#include "support/websocket.hpp"

namespace test {
namespace {

/// Servers that answer with their numbers, and a name for whichever of them the test lists.
struct Fleet {
  explicit Fleet(Context given) : ctx(std::move(given)) {
    for (int i = 0; i < 3; ++i)
      servers.emplace_back(ctx, [i](http::Request&) { return http::text(std::to_string(i)); });
  }

  void list(Result<std::vector<net::Address>> answer) const {
    const std::scoped_lock lock(name->mutex);
    name->answer = std::move(answer);
  }

  [[nodiscard]] http::Client client(http::Version version, Duration interval) const {
    const auto resolve = [record = name](const Context&, std::string_view) {
      const std::scoped_lock lock(record->mutex);
      return record->answer;
    };
    return http::Client({.version = version, .resolve = resolve, .resolve_interval = interval});
  }

  /// The numbers of those that answer six calls, in order.
  [[nodiscard]] std::string spread(const http::Client& by) const {
    std::string numbers;
    while (numbers.size() < 6) numbers += must(by.post(ctx, "http://fleet.test", "a/b", "")).body;
    std::ranges::sort(numbers);
    return numbers;
  }

  [[nodiscard]] net::Address operator[](std::size_t number) const { return servers[number].address(); }

  struct Name {
    Mutex mutex;
    Result<std::vector<net::Address>> answer;
  };

  Context ctx;
  std::deque<http::TestServer> servers;
  std::shared_ptr<Name> name = std::make_shared<Name>();
};

constexpr std::array both_versions = {http::Version::http1, http::Version::http2};

SIMULATED_TEST(ClientRoute, CallsAreSpreadOverANamesAddressesAndFollowItsChanges) {
  const Fleet fleet(ctx);
  for (const http::Version version : both_versions) {
    fleet.list(std::vector{fleet[0], fleet[1]});
    const http::Client client = fleet.client(version, 1ms);
    EXPECT_EQ(fleet.spread(client), "000111");
    fleet.list(std::vector{fleet[2], fleet[1]});
    wait_until([&] { return fleet.spread(client) == "111222"; });
    fleet.list(fail(std::errc::timed_out));
    must(sleep(ctx, 2ms));
    EXPECT_EQ(fleet.spread(client), "111222") << "the last addresses outlast a failure of the name servers";
  }
}

GO_TEST(ClientRoute, AnAddressThatRefusesCostsNoCall) {
  const Fleet fleet(ctx);
  const ClosedPort closed;
  for (const http::Version version : both_versions) {
    fleet.list(std::vector{closed.address, fleet[0]});
    EXPECT_EQ(fleet.spread(fleet.client(version, 1h)), "000000");

    fleet.list(std::vector{closed.address});
    const http::Client client = fleet.client(version, 1h);
    EXPECT_FAILS(client.get(ctx, "http://fleet.test"), std::errc::connection_refused);
    fleet.list(std::vector{fleet[1]});
    EXPECT_EQ(fleet.spread(client), "111111") << "a failure to connect has the name looked up at once";
  }
}

GO_TEST(ClientRoute, TheLimitOfConnectionsIsForAllOfAHostsAddresses) {
  const Fleet fleet(ctx);
  for (const http::Version version : both_versions) {
    const auto both = [addresses = std::vector{fleet[0], fleet[1]}](const Context&, std::string_view) {
      return addresses;
    };
    EXPECT_EQ(fleet.spread(http::Client({.max_connections_per_host = 1, .version = version, .resolve = both})),
              "000000");
  }
}

GO_TEST(ClientRoute, AUnixSocketServesAClientAndAProxy) {
  const TempFolder folder;
  const std::string path = (folder / "api.sock").string();
  const HttpServer server(ctx, [](http::Request& req) { return http::text(req.host()); }, {}, "unix:" + path);
  for (const http::Version version : both_versions) {
    EXPECT_EQ(must(http::Client({.version = version, .unix_socket = path}).get(ctx, "http://docker/")).body, "docker");
  }
  EXPECT_EQ(HttpServer(ctx, http::reverse_proxy("unix:" + path)).get("/").body, "localhost");
}

TEST(ForwardProxyUnit, NoProxyIsReadAsGoReadsIt) {
  const http::ForwardProxy settings{
      .http = "proxy:3128",
      .https = "http://secure",
      .no_proxy =
          " Example.COM,.below.test , "
          "*.star.test,,port.test:8080,10.1.0.0/16,192.0.2.1,192.0.2.2:81,fd00::/8,[2001:db8::1]:82"};
  const auto proxy_of = [&](const std::string& url) {
    const std::optional<http::Url> proxy = must(http::detail::proxy_for(settings, must(http::Url::parse(url))));
    return proxy ? proxy->address : "";
  };
  for (const char* host :
       {"example.com", "a.example.com:1", "a.below.test", "a.star.test", "port.test:8080", "10.1.255.1", "192.0.2.1:9",
        "192.0.2.2:81", "[fd12::1]", "[2001:db8::1]:82", "localhost:1", "127.0.0.2", "[::1]"}) {
    EXPECT_EQ(proxy_of(fmt::format("http://{}", host)), "") << host;
  }
  for (const char* host : {"notexample.com", "example.com.test", "below.test", "star.test", "port.test",
                           "port.test:18080", "10.2.0.1", "192.0.2.2", "[2001:db8::1]"}) {
    EXPECT_EQ(proxy_of(fmt::format("http://{}", host)), "proxy:3128") << host;
  }
  EXPECT_EQ(proxy_of("https://a.test"), "secure:80");
  const http::Url url = must(http::Url::parse("https://a.test"));
  EXPECT_EQ(must(http::detail::proxy_for({.https = "p", .no_proxy = "b,*"}, url)).has_value(), false);
  EXPECT_THAT(message_of(http::detail::proxy_for({.https = "socks5://ann:secret@p"}, url)),
              AllOf(HasSubstr("proxy for https"), Not(HasSubstr("secret"))));
}

GO_TEST(ForwardProxy, HttpIsAddressedToItAndAllElseGoesThroughATunnel) {
  const Authority authority;
  const auto tell =
      [echo = std::make_shared<HttpServer::Handler>(ws_echo())](http::Request& req) -> Result<http::Response> {
    if (req.headers().contains("Upgrade")) return (*echo)(req);
    return http::text(
        fmt::format("{} {} {}", req.version(), req.target(), req.headers().get("Proxy-Authorization").value_or("")));
  };
  const http::TestServer secure(ctx, tell, {.tls = authority.server(ctx)});
  const http::TestServer plain(ctx, tell);
  const auto connect = [&](http::Request& req) -> Result<http::Response> {
    if (req.headers().get("Proxy-Authorization") != "Basic YTpi") return http::fail(407);
    net::Conn dialled = DUNLIN_TRY(net::dial(ctx, req.host()));
    return http::tunnel(req, [conn = std::move(dialled)](const Context& until, http::Tunnel& tunnel) mutable {
      ErrGroup ways(until);
      const auto carry = [](const Context& both, auto& to, auto& from) -> Result<> {
        DUNLIN_TRY(copy(both, to, from));
        return fail(Errc::eof);
      };
      ways.go([&](const Context& both) { return carry(both, tunnel, conn); });
      ways.go([&](const Context& both) { return carry(both, conn, tunnel); });
      return ways.wait();
    });
  };
  const http::TestServer proxy(ctx, tell, {.connect = connect});
  const std::string signed_in = fmt::format("a:b@{}", proxy.address());
  const http::ForwardProxy settings{.http = signed_in, .https = signed_in, .for_loopback = true};
  const http::Client client({.tls = authority.client(ctx), .proxy = settings});
  EXPECT_EQ(must(client.get(ctx, "http://far.test/a?b")).body, "HTTP/1.1 http://far.test/a?b Basic YTpi");
  EXPECT_EQ(must(client.get(ctx, secure.url("/a"))).body, "HTTP/2 /a ");
  EXPECT_EQ(must(http::Client({.version = http::Version::http2, .proxy = settings}).get(ctx, plain.url())).body,
            "HTTP/2 / ");
  const http::WebSocket socket =
      must(http::dial_websocket(ctx, secure.url(), {.tls = authority.client(ctx), .proxy = settings}));
  must(socket.send(ctx, "hello"));
  EXPECT_EQ(must(socket.recv(ctx)).data, "hello");

  const http::ForwardProxy anonymous{.https = proxy.url(), .for_loopback = true};
  EXPECT_THAT(message_of(http::Client({.proxy = anonymous}).get(ctx, secure.url())), HasSubstr("407"));
  EXPECT_THAT(message_of(http::dial_websocket(ctx, secure.url(), {.proxy = anonymous})), HasSubstr("407"));
}

}  // namespace
}  // namespace test

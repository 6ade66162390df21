#include <dunlin/net.hpp>

#include "api/pin.hpp"

namespace test::api {

Result<> talk(const Context&, net::Conn);
Result<net::OnInput> greet(const Context&, net::Conn&);

PIN(net::Address::parse("[::1]:80"), Result<net::Address>);
PIN(a<net::Address>().family(), net::Address::Family);
PIN(net::Address::Family::none, net::Address::Family);
PIN(net::Address::Family::ipv4, net::Address::Family);
PIN(net::Address::Family::ipv6, net::Address::Family);
PIN(net::Address::Family::local, net::Address::Family);
PIN(a<net::Address>().host(), std::string);
PIN(a<net::Address>().to_string(), std::string);
PIN(a<net::Address>().port(), std::uint16_t);
PIN(a<net::Address>().is_loopback(), bool);
PIN(net::resolve(context(), "a:1"), Result<std::vector<net::Address>>);
PIN(net::resolver_category(), const std::error_category&);

static_assert(MoveOnly<net::Conn> && MoveOnly<net::Listener> && std::regular<net::Address>);
PIN(net::listen(":1"), Result<net::Listener>);
PIN(net::listen(a<net::Address>()), Result<net::Listener>);
PIN(net::listen(context(), ":1", {.backlog = 1}), Result<net::Listener>);
PIN(net::listen(context(), a<net::Address>()), Result<net::Listener>);
PIN(net::dial(context(), "a:1"), Result<net::Conn>);
PIN(net::dial(context(), a<net::Address>(), {.local_address = {}}), Result<net::Conn>);
PIN(net::dial(context(), std::vector<net::Address>()), Result<net::Conn>);
PIN(a<net::Listener>().accept(context()), Result<net::Conn>);
PIN(a<net::Listener>().address(), const net::Address&);
PIN(a<net::Conn>().remote_address(), const net::Address&);
PIN(a<net::Conn>().local_address(), net::Address);
PIN(a<net::Listener>().close(), void);
PIN(a<net::Conn>().close(), void);
PIN(a<net::Conn>().read(context(), Bytes()), Result<Size>);
PIN(a<net::Reader>().read(context(), Bytes()), Result<Size>);
PIN(a<net::Conn>().write(context(), "bytes"), Result<>);
PIN(a<net::Conn>().close_write(), Result<>);
PIN(a<net::Reader>().read_exact(context(), Bytes()), Result<>);
PIN(a<net::Conn>().tls(), std::optional<net::TlsInfo>);
PIN(net::Reader(a<net::Conn>(), {.max_line = 1}).read_line(context()), Result<std::string>);
PIN(a<net::Reader>().buffered(), Size);
PIN(net::wait_readable(context(), 0), Result<>);
PIN(net::wait_writable(context(), 0), Result<>);
PIN(net::wait_readable_or_writable(context(), 0), Result<>);

static_assert(net::Handler<decltype(talk)> && net::OnOpen<decltype(greet)>);
PIN(net::serve(context(), ":1", talk), Result<>);
PIN(net::serve(context(), net::Listener(), talk, {.drain_timeout = 1s}), Result<>);
PIN(net::serve_hibernating(context(), ":1", greet), Result<>);
PIN(net::serve_hibernating(context(), net::Listener(), greet, {.idle_timeout = 1s}), Result<>);
PIN(draining(context()), Context);
PIN(net::draining(context()), Context);

static_assert(std::copyable<net::TlsServer> && std::copyable<net::TlsClient>);
static_assert(net::TlsVersion::v1_2 < net::TlsVersion::v1_3);
PIN(net::TlsServer::load(context(), {.certificates = {}}), Result<net::TlsServer>);
PIN(net::TlsClient::load(context(), {.ca_file = "a"}), Result<net::TlsClient>);
PIN(a<net::TlsServer>().reload(context()), Result<>);
PIN(a<net::TlsServer>().options(), const net::TlsServerOptions&);
PIN(a<net::TlsServer>().accept(context(), net::Conn()), Result<net::Conn>);
PIN(net::TlsClient().dial(context(), "a:1"), Result<net::Conn>);
PIN(net::TlsClient().connect(context(), net::Conn(), "a"), Result<net::Conn>);

PIN(a<net::Conn>().abort(), void);
PIN(copy(context(), a<net::Conn>(), a<file::File>()), Result<std::uint64_t>);
PIN(read_all(context(), a<net::Reader>(), {.max_size = 1}), Result<std::string>);

static_assert(MoveOnly<net::Watch> && MoveOnly<net::Pool<net::Conn>::Lease> && std::copyable<net::Pool<net::Conn>>);
PIN(net::Watch::of(0), Result<net::Watch>);
PIN(net::Watch().is_readable(), bool);
PIN(net::Watch().wait_readable(context()), Result<>);
PIN(a<net::Pool<net::Conn>>().take(context(), "a"), Result<net::Pool<net::Conn>::Lease>);
PIN(*a<net::Pool<net::Conn>::Lease>(), net::Conn&);

}  // namespace test::api

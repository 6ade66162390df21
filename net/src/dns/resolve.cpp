#include <dunlin/net/resolve.hpp>

#include <arpa/inet.h>

#include "address/host_port.hpp"
#include "address/socket_address.hpp"
#include "core/internal/log.hpp"
#include "dns/look_up.hpp"

namespace dunlin::net {
namespace {

/// Anything else is a mistyped number, of which getaddrinfo might make something surprising: "010.1" is 8.0.0.1.
bool is_name(std::string_view host) {
  in_addr number{};
  return !host.contains(':') && inet_aton(std::string(host).c_str(), &number) == 0 &&
         host.find_first_not_of("0123456789.") != std::string_view::npos;
}

}  // namespace

Result<std::vector<Address>> resolve(const Context& ctx, std::string_view address) {
  const Result<Address> literal = Address::parse(address);
  if (literal) return std::vector{*literal};
  const Result<detail::HostPort> parts = detail::split_host_port(address);
  if (address.starts_with(detail::unix_prefix) || !parts || !is_name(parts->host)) return fail(literal.error());

  auto found = detail::look_up(ctx, std::string(parts->host));
  if (!found) return fail(found.error().wrap(fmt::format("look up {}", detail::printable(parts->host))));
  for (Address& each : *found) detail::SocketAddress::set_port(each, parts->port);
  return found;
}

}  // namespace dunlin::net

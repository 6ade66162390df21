#include <dunlin/net/dial.hpp>
#include <dunlin/net/tls.hpp>

#include "address/host_port.hpp"

namespace dunlin::net {

Result<Conn> TlsClient::dial(const Context& ctx, std::string_view address) const {
  Conn conn = DUNLIN_TRY(net::dial(ctx, address));
  const Result<detail::HostPort> parts = detail::split_host_port(address);
  return connect(ctx, std::move(conn), parts && !address.starts_with(detail::unix_prefix) ? parts->host : "");
}

}  // namespace dunlin::net

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <cstring>
#include <dunlin/core/blocking.hpp>
#include <dunlin/detail/log.hpp>
#include <dunlin/net/resolve.hpp>

#include "address/host_port.hpp"
#include "address/socket_address.hpp"

namespace dunlin::net {
namespace {

class ResolverCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "getaddrinfo"; }
  [[nodiscard]] std::string message(int code) const override { return gai_strerror(code); }
};

/// Anything else is a mistyped number, of which getaddrinfo might make something surprising: "010.1" is 8.0.0.1.
bool is_name(std::string_view host) {
  in_addr number{};
  return !host.contains(':') && inet_aton(std::string(host).c_str(), &number) == 0 &&
         host.find_first_not_of("0123456789.") != std::string_view::npos;
}

Result<std::vector<Address>> look_up(const std::string& host, std::uint16_t port) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  wanted.ai_flags = AI_NUMERICSERV;
  addrinfo* first = nullptr;
  const int status = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &first);
  if (status == EAI_SYSTEM) return fail(detail::system_error(errno));
  if (status != 0) return fail(std::error_code(status, resolver_category()));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);

  std::vector<Address> addresses;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    detail::SocketAddress raw;
    raw.size = each->ai_addrlen;
    std::memcpy(raw.get(), each->ai_addr, raw.size);
    if (std::ranges::count(addresses, raw.to_address()) == 0) addresses.push_back(raw.to_address());
  }
  return addresses;
}

}  // namespace

const std::error_category& resolver_category() noexcept {
  static const ResolverCategory category;
  return category;
}

Result<std::vector<Address>> resolve(const Context& ctx, std::string_view address) {
  const Result<Address> literal = Address::parse(address);
  if (literal) return std::vector{*literal};
  const Result<detail::HostPort> parts = detail::split_host_port(address);
  if (address.starts_with(detail::unix_prefix) || !parts || !is_name(parts->host)) return fail(literal.error());

  auto found = blocking(ctx, [host = std::string(parts->host), port = parts->port] { return look_up(host, port); });
  if (!found) return fail(found.error().wrap(fmt::format("look up {}", detail::printable(parts->host))));
  return found;
}

}  // namespace dunlin::net

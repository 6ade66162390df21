#include "sources.hpp"

#include <dunlin/core/defer.hpp>
#include <dunlin/http/number.hpp>

#include <arpa/inet.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace load_tester {
namespace {

constexpr std::size_t most_sources = 65'536;

/// connect() tries the even ports first, and searches ever longer as they run out.
constexpr std::size_t ports_for_each_connection = 4;

struct Ip {
  void clear_low_bits(std::size_t count) noexcept {
    for (std::size_t bit = 0; bit < count; ++bit)
      bytes[size - 1 - bit / 8] &= static_cast<std::uint8_t>(~(1U << bit % 8));
  }

  void increment() noexcept {
    for (std::size_t i = size; i-- > 0;) {
      if (++bytes[i] != 0) return;
    }
  }

  [[nodiscard]] net::Address with_any_port() const {
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(family, bytes.data(), text.data(), text.size());
    return *net::Address::parse(fmt::format(fmt::runtime(family == AF_INET ? "{}:0" : "[{}]:0"), text.data()));
  }

  int family;
  std::size_t size = family == AF_INET ? 4 : 16;
  std::array<std::uint8_t, 16> bytes{};
};

Result<> check_is_ours(const net::Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST,
                       .ai_family = AF_UNSPEC,
                       .ai_socktype = SOCK_DGRAM,
                       .ai_protocol = 0,
                       .ai_addrlen = 0,
                       .ai_addr = nullptr,
                       .ai_canonname = nullptr,
                       .ai_next = nullptr};
  addrinfo* raw = nullptr;
  if (getaddrinfo(address.host().c_str(), nullptr, &hints, &raw) != 0) return fail(std::errc::not_enough_memory);
  const int fd = socket(raw->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const Defer release([&] {
    freeaddrinfo(raw);
    if (fd >= 0) close(fd);
  });
  if (fd >= 0 && bind(fd, raw->ai_addr, raw->ai_addrlen) == 0) return {};
  const Error error = static_cast<std::errc>(errno);
  return fail(error, fmt::format("--source: {} is not an address of this machine ({}); add it with `ip address add`",
                                 address.host(), error));
}

/// Up to `most` hosts of "10.0.0.0/24" or "fd00::/120", or the one of "10.0.0.7", each with port 0.
Result<std::vector<net::Address>> expand_cidr(std::string_view cidr, std::size_t most) {
  const std::size_t slash = cidr.find('/');
  Ip ip{.family = cidr.contains(':') ? AF_INET6 : AF_INET};
  const std::size_t width = 8 * ip.size;
  const Result<std::size_t> prefix =
      slash == cidr.npos ? width : http::parse_number("prefix", cidr.substr(slash + 1), 0, width);
  if (inet_pton(ip.family, std::string(cidr.substr(0, slash)).c_str(), ip.bytes.data()) != 1 || !prefix) {
    return fail(std::errc::invalid_argument,
                fmt::format("--source: {:?} is not an address or a range such as 10.0.0.0/24", cidr));
  }

  const std::size_t host_bits = width - *prefix;
  ip.clear_low_bits(host_bits);
  std::size_t count = std::size_t{1} << std::min<std::size_t>(host_bits, 32);
  if (host_bits >= 2) {  // the first names the network, and in IPv4 the last is for broadcasts
    ip.increment();
    count -= ip.family == AF_INET ? 2 : 1;
  }
  std::vector<net::Address> hosts;
  for (; hosts.size() < std::min(count, most); ip.increment()) hosts.push_back(ip.with_any_port());
  return hosts;
}

}  // namespace

Result<std::vector<net::Address>> choose_sources(const Flags& flags, const net::Address& peer, std::size_t ports) {
  if (flags.source.empty()) {
    const std::size_t wanted = (flags.connections * ports_for_each_connection + ports - 1) / ports;
    if (wanted == 1 || !peer.is_loopback() || peer.family() != net::Address::Family::ipv4) return {};
    return expand_cidr("127.1.0.0/16", wanted);
  }

  std::vector<net::Address> sources = DUNLIN_TRY(expand_cidr(flags.source, std::min(flags.connections, most_sources)));
  if (sources.front().family() != peer.family()) {
    return fail(std::errc::address_family_not_supported,
                fmt::format("--source: {} cannot reach {}; one is IPv4 and the other IPv6", flags.source, peer));
  }
  for (const net::Address& source : sources) DUNLIN_TRY(check_is_ours(source));
  return sources;
}

}  // namespace load_tester

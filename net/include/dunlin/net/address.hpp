/// @file
/// `Address`: the address of a TCP, UDP or Unix socket.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/net_namespace.hpp>

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>

namespace dunlin::net::detail {
struct SocketAddress;
}

namespace dunlin::net {

/// An IP address and a port, or the path of a Unix socket. An Address prints, and converts to a string, in the form
/// that `parse`, `listen` and `dial` accept. None of its calls waits.
class Address {
 public:
  /// The kind of an address.
  enum class Family : std::uint8_t {
    none,   ///< An empty Address.
    ipv4,   ///< An IPv4 address and a port.
    ipv6,   ///< An IPv6 address and a port.
    local,  ///< A Unix socket.
  };

  /// Makes an empty address, whose family is `Family::none`.
  Address() noexcept = default;
  Address(const Address& other) : fields_(other.fields_) {
    if (has_path()) fields_.path = new std::string(*fields_.path);
  }
  Address(Address&& other) noexcept : fields_(other.fields_) {
    if (has_path()) other.fields_.path = nullptr;
  }
  Address& operator=(Address other) noexcept {
    std::swap(fields_, other.fields_);
    return *this;
  }
  ~Address() {
    if (has_path()) delete fields_.path;
  }

  /// Parses a numeric address or a Unix socket's address, and fails for anything else. For a host name, use `resolve`.
  ///
  /// ```text
  /// 127.0.0.1:80         IPv4
  /// [::1]:80             IPv6
  /// [fe80::1%eth0]:80    IPv6, on one network interface
  /// unix:/run/app.sock   a Unix socket
  /// unix:@name           a Unix socket in the abstract namespace
  /// ```
  [[nodiscard]] static Result<Address> parse(std::string_view text);

  /// Returns whether this is an IPv4, an IPv6 or a Unix socket's address.
  [[nodiscard]] Family family() const noexcept { return fields_.family; }

  /// Returns the IP address without brackets or port, or a Unix socket's path. An IPv4 client of an IPv6 listener
  /// appears as IPv4.
  [[nodiscard]] std::string host() const;

  /// Returns the port, or zero for a Unix socket.
  [[nodiscard]] std::uint16_t port() const noexcept { return fields_.port; }

  /// Returns true for `::1`, and for an address in 127.0.0.0/8, even if that is written as IPv6.
  [[nodiscard]] bool is_loopback() const noexcept;

  /// Returns the address in the form that `parse` accepts.
  [[nodiscard]] std::string to_string() const;

  /// Converts to the text of `to_string()`.
  operator std::string() const { return to_string(); }

  /// Returns true if both addresses have the same text.
  friend bool operator==(const Address& a, const Address& b) { return a.to_string() == b.to_string(); }

 private:
  friend struct detail::SocketAddress;

  // Each of a million connections holds an Address, so it is 24 bytes.
  struct Fields {
    union {
      std::array<std::uint8_t, 16> ip = {};
      const std::string* path;  // of a Unix socket, and owned; null if it has none
    };
    std::uint32_t zone = 0;
    std::uint16_t port = 0;
    Family family = Family::none;
  };

  [[nodiscard]] static Address of_path(std::string path);
  [[nodiscard]] bool has_path() const noexcept { return fields_.family == Family::local && fields_.path != nullptr; }

  [[no_unique_address]] Fields fields_;
};

/// Writes the address's `to_string()` to `out`.
std::ostream& operator<<(std::ostream& out, const Address& address);

}  // namespace dunlin::net

template <>
struct fmt::formatter<dunlin::net::Address> : fmt::formatter<std::string_view> {
  auto format(const dunlin::net::Address& address, fmt::format_context& out) const {
    return fmt::formatter<std::string_view>::format(address.to_string(), out);
  }
};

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

/// An IP address and a port, or the path of a Unix socket. It prints, and converts to a string, in the form that
/// `parse`, `listen` and `dial` take.
class Address {
 public:
  enum class Family : std::uint8_t { none, ipv4, ipv6, local };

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

  /// "127.0.0.1:80", "[::1]:80", "[fe80::1%eth0]:80", "unix:/run/app.sock", or "unix:@name" for the abstract namespace.
  [[nodiscard]] static Result<Address> parse(std::string_view text);

  [[nodiscard]] Family family() const noexcept { return fields_.family; }
  /// The IP address without brackets or port, or the path. An IPv4 client of an IPv6 listener shows as IPv4.
  [[nodiscard]] std::string host() const;
  /// Zero for a Unix socket.
  [[nodiscard]] std::uint16_t port() const noexcept { return fields_.port; }
  /// In 127.0.0.0/8, also when that is written as IPv6; or ::1.
  [[nodiscard]] bool is_loopback() const noexcept;

  [[nodiscard]] std::string to_string() const;
  operator std::string() const { return to_string(); }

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

std::ostream& operator<<(std::ostream& out, const Address& address);

}  // namespace dunlin::net

template <>
struct fmt::formatter<dunlin::net::Address> : fmt::formatter<std::string_view> {
  auto format(const dunlin::net::Address& address, fmt::format_context& out) const {
    return fmt::formatter<std::string_view>::format(address.to_string(), out);
  }
};

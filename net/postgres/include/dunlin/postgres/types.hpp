/// @file
/// Types for the columns that the standard library has no type for, and `Converter` for types of your own.
#pragma once

#include <dunlin/core/result.hpp>

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::postgres {

/// The value of a `bytea`.
using Bytes = std::vector<std::byte>;

/// The value of a `numeric`, with every digit.
struct Numeric {
  std::string text = "0";  ///< The number in decimal, such as `-19.90`. It may also be `NaN` or `Infinity`.

  /// Compares the text, so `1.0` differs from `1.00`.
  friend bool operator==(const Numeric&, const Numeric&) = default;
};

/// The value of a `uuid`.
struct Uuid {
  std::array<std::uint8_t, 16> bytes = {};  ///< The bytes, in the order in which they are written.

  /// Parses 32 hexadecimal digits of either case. They may have hyphens, and braces or white space around them. Fails
  /// with `std::errc::invalid_argument` for any other text.
  [[nodiscard]] static Result<Uuid> parse(std::string_view text);

  /// Returns the usual form, such as `a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11`.
  [[nodiscard]] std::string to_string() const;

  /// Orders uuids as the server does.
  friend auto operator<=>(const Uuid&, const Uuid&) = default;
};

/// Specialize this to use a type of your own as a parameter or a column. Convert it to and from any type that the
/// client already knows.
///
/// ```cpp
/// template <>
/// struct dunlin::postgres::Converter<UserId> {
///   static std::int64_t to_sql(UserId id) { return id.number; }
///   static Result<UserId> from_sql(std::int64_t number) { return UserId{number}; }
/// };
/// ```
template <class T>
struct Converter {};

}  // namespace dunlin::postgres

template <>
struct fmt::formatter<dunlin::postgres::Uuid> : fmt::formatter<std::string_view> {
  auto format(const dunlin::postgres::Uuid& uuid, fmt::format_context& out) const {
    return fmt::formatter<std::string_view>::format(uuid.to_string(), out);
  }
};

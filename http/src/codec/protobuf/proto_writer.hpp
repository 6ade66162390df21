// Writes protobuf's wire format, which is all that OTLP and pprof need of it.
#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <bit>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace dunlin::http::detail {

class ProtoWriter {
 public:
  template <std::integral T>
  ProtoWriter& varint(unsigned field, T value) {
    put_varint(field << 3);
    put_varint(static_cast<std::uint64_t>(value));
    return *this;
  }

  /// A `double`, or a 64-bit integer.
  template <class T>
  ProtoWriter& fixed(unsigned field, T value) {
    put_varint(field << 3 | 1);
    const auto bits = std::bit_cast<std::uint64_t>(value);
    for (int shift = 0; shift < 64; shift += 8) text += static_cast<char>(bits >> shift);
    return *this;
  }

  ProtoWriter& bytes(unsigned field, std::string_view value) {
    put_varint(field << 3 | 2);
    put_varint(value.size());
    text += value;
    return *this;
  }

  ProtoWriter& message(unsigned field, const ProtoWriter& inner) { return bytes(field, inner.text); }

  std::string text;

 private:
  void put_varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) text += static_cast<char>(value | 0x80);
    text += static_cast<char>(value);
  }
};

}  // namespace dunlin::http::detail

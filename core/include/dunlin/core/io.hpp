/// @file
/// `copy` and `read_all`, which work on connections, files and HTTP bodies alike.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/detail/buffer.hpp>

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace dunlin {

/// Anything with a `read(ctx, buffer)` that returns a count of at least one byte, or `Errc::eof` at the end.
template <class T>
concept ByteReader = requires(T& reader, const Context& ctx, std::span<char> buffer) {
  { reader.read(ctx, buffer) } -> std::same_as<Result<std::size_t>>;
};

/// Anything with a `write(ctx, bytes)` that writes all the bytes, or fails.
template <class T>
concept ByteWriter = requires(T& writer, const Context& ctx, std::string_view bytes) {
  { writer.write(ctx, bytes) } -> std::same_as<Result<>>;
};

/// Copies everything from `from` to `to`, piece by piece, and returns the number of bytes.
///
/// It waits until `from` reaches its end, and holds a buffer of 32 KiB meanwhile. It fails with the first error of
/// either side, such as the context's error if `ctx` is cancelled.
template <ByteReader From, ByteWriter To>
[[nodiscard]] Result<std::uint64_t> copy(const Context& ctx, From&& from, To&& to) {
  detail::Buffer space;
  const std::span<char> piece = space.reserve(std::size_t{30} << 10);
  for (std::uint64_t total = 0;;) {
    const Result<std::size_t> count = from.read(ctx, piece);
    if (!count && count.error() == Errc::eof) return total;
    if (!count) return fail(count.error());
    const Result<> written = to.write(ctx, std::string_view(piece.data(), *count));
    if (!written) return fail(written.error());
    total += *count;
  }
}

/// Options for `read_all`.
struct ReadAllOptions {
  /// The most bytes to read. Longer input fails with `Errc::too_large`.
  std::size_t max_size = std::size_t{8} << 20;
};

/// Waits until `from` reaches its end, and returns all that it read. It fails with the reader's error, such as the
/// context's error if `ctx` is cancelled. A request's body counts against `Options::memory_budget`.
template <ByteReader From>
[[nodiscard]] Result<std::string> read_all(const Context& ctx, From&& from, const ReadAllOptions& options = {}) {
  struct Gatherer {
    Result<> write(const Context& limit, std::string_view piece) {
      if (piece.size() > most - all.size())
        return fail(Errc::too_large, fmt::format("the input is larger than {} bytes", most));
      if constexpr (requires { source.keep(limit, piece.size()); }) {
        if (Result<> kept = source.keep(limit, piece.size()); !kept) return kept;
      }
      all += piece;
      return {};
    }

    From& source;
    std::size_t most;
    std::string all = {};
  } gatherer{from, options.max_size};
  const Result<std::uint64_t> copied = dunlin::copy(ctx, from, gatherer);
  if (!copied) return fail(copied.error());
  return std::move(gatherer.all);
}

}  // namespace dunlin

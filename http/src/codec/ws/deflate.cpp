#include "codec/ws/deflate.hpp"

#include <dunlin/core/local.hpp>

#define ZLIB_CONST
#include <zlib.h>

#include <memory>
#include <new>

#include "message/syntax.hpp"

namespace dunlin::http::detail::ws {
namespace {

/// A shorter message gains a few bytes at best.
constexpr std::size_t shortest_deflated = 64;
/// zlib counts in 32 bits.
constexpr std::size_t largest_for_zlib = std::size_t{1} << 31;
constexpr int deflate_level = 4;
constexpr int deflate_memory_level = 8;
constexpr WindowBits narrowest_window = 8;

/// A flush ends with these, and they are not sent.
constexpr std::string_view flush_tail("\0\0\xFF\xFF", 4);

struct Deflater {
  // zlib has no window of 8 bits. With 9 it refers back at most 250 bytes, which is within 8.
  explicit Deflater(WindowBits bits) : window(bits) {
    if (deflateInit2(&zlib, deflate_level, Z_DEFLATED, -std::max(int{bits}, 9), deflate_memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc();
  }
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater() { deflateEnd(&zlib); }

  const WindowBits window;
  z_stream zlib{};
};

struct Inflater {
  Inflater() {
    if (inflateInit2(&zlib, -int{widest_window}) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&zlib); }

  z_stream zlib{};
};

void set_input(z_stream& zlib, std::string_view input) noexcept {
  zlib.next_in = reinterpret_cast<const Bytef*>(input.data());
  zlib.avail_in = static_cast<uInt>(input.size());
}

uInt set_output(z_stream& zlib, std::span<char> output) noexcept {
  zlib.next_out = reinterpret_cast<Bytef*>(output.data());
  return zlib.avail_out = static_cast<uInt>(std::min(output.size(), largest_for_zlib));
}

}  // namespace

std::optional<DeflateParameters> DeflateParameters::parse(std::string_view extension) {
  if (!equal_in_any_case(trim(take_until(extension, ';')), "permessage-deflate")) return std::nullopt;
  DeflateParameters all;
  while (!extension.empty()) {
    std::string_view value = take_until(extension, ';');
    const bool has_value = value.contains('=');
    const std::string name = in_lower_case(trim(take_until(value, '=')));
    value = trim(value);
    if (value.size() > 2 && value.starts_with('"') && value.ends_with('"')) value = value.substr(1, value.size() - 2);
    const bool is_servers = name.starts_with("server");
    if (name == "server_no_context_takeover" || name == "client_no_context_takeover") {
      if (has_value || std::exchange(is_servers ? all.server_forgets : all.client_forgets, true)) return std::nullopt;
      continue;
    }
    const std::uint64_t bits = has_value || is_servers ? parse_decimal(value).value_or(0) : widest_window;
    if ((name != "server_max_window_bits" && name != "client_max_window_bits") || bits < narrowest_window ||
        bits > widest_window ||
        std::exchange(is_servers ? all.server_window : all.client_window, static_cast<WindowBits>(bits))) {
      return std::nullopt;
    }
  }
  return all;
}

std::string deflate_message(std::string_view message, WindowBits window) {
  if (message.size() < shortest_deflated || message.size() > largest_for_zlib) return {};
  static constinit const PerThread<std::unique_ptr<Deflater>> of_thread;
  std::unique_ptr<Deflater>& deflater = *of_thread;
  if (!deflater || deflater->window != window) deflater = std::make_unique<Deflater>(window);
  z_stream& zlib = deflater->zlib;
  deflateReset(&zlib);
  set_input(zlib, message);
  std::string payload;
  do {
    const std::size_t size = payload.size();
    if (size >= message.size()) return {};
    payload.resize(std::min(message.size(), std::max(2 * size, message.size() / 8 + shortest_deflated)));
    set_output(zlib, std::span(payload).subspan(size));
    deflate(&zlib, Z_SYNC_FLUSH);
  } while (zlib.avail_out == 0);
  payload.resize(payload.size() - zlib.avail_out - flush_tail.size());
  return payload;
}

// A sender may mark a block as final, and go on with more (section 7.2.3.4).
std::optional<std::size_t> inflate_message(std::string_view payload, std::span<char> room, std::size_t limit) {
  constexpr int between_blocks = 128;
  if (payload.size() > largest_for_zlib) return std::nullopt;
  static constinit const PerThread<Inflater> of_thread;
  z_stream& zlib = of_thread->zlib;
  inflateReset(&zlib);
  set_input(zlib, payload);
  std::size_t size = 0;
  for (bool has_tail = false; !payload.empty() && size <= limit;) {
    const uInt offered = set_output(zlib, room.subspan(size % room.size()));
    const int status = inflate(&zlib, Z_SYNC_FLUSH);
    size += offered - zlib.avail_out;
    if (status == Z_STREAM_END) {
      if (zlib.avail_in == 0 || has_tail) break;
      inflateResetKeep(&zlib);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      return std::nullopt;
    } else if (zlib.avail_in == 0 && has_tail && (zlib.data_type & between_blocks) != 0) {
      break;
    } else if (zlib.avail_in == 0 && zlib.avail_out != 0) {
      if (std::exchange(has_tail, true)) return std::nullopt;
      set_input(zlib, flush_tail);
    }
  }
  return size;
}

}  // namespace dunlin::http::detail::ws

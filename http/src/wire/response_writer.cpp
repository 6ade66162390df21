#include "wire/response_writer.hpp"

#include <dunlin/detail/per_thread.hpp>

#include <fmt/chrono.h>

#include <array>
#include <charconv>
#include <ctime>
#include <optional>

#include "message/syntax.hpp"

namespace dunlin::detail {
namespace {

void write_number(Buffer& out, std::uint64_t number, int base = 10) {
  constexpr std::size_t most_digits = 20;
  char* start = out.reserve(most_digits).data();
  out.commit(static_cast<std::size_t>(std::to_chars(start, start + most_digits, number, base).ptr - start));
}

/// The line is formatted once a second on each thread.
DUNLIN_PER_THREAD void write_date(Buffer& out) {
  constexpr std::size_t size = std::string_view("Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n").size();
  thread_local std::time_t formatted = 0;
  thread_local std::array<char, size> line;
  if (const std::time_t second = std::time(nullptr); second != formatted) {
    // fmt uses the C locale's names whatever the program has set, which strftime does not.
    fmt::format_to_n(line.data(), size, "Date: {:%a, %d %b %Y %H:%M:%S} GMT\r\n", fmt::gmtime(second));
    formatted = second;
  }
  out.append({line.data(), size});
}

void write_status_line(Buffer& out, int status) {
  if (status == 200) {
    out.append("HTTP/1.1 200 OK\r\n");
    return;
  }
  out.append("HTTP/1.1 ");
  write_number(out, static_cast<std::uint64_t>(status));
  out.append(" ");
  out.append(http::reason_phrase(status));
  out.append("\r\n");
}

void write_field(Buffer& out, http::Field field) {
  out.append(field.name);
  out.append(": ");
  out.append(field.value);
  out.append("\r\n");
}

std::optional<std::uint64_t> parse_length(std::string_view text) noexcept {
  std::uint64_t length = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), length);
  return error == std::errc() && end == text.end() ? std::optional(length) : std::nullopt;
}

}  // namespace

ResponseFraming write_head(Buffer& out, const http::Response& response, ResponseTerms terms) {
  write_status_line(out, response.status);
  ResponseFraming framing{.keep_alive = terms.keep_alive};
  std::optional<std::uint64_t> length;
  bool dated = false;
  for (const http::Field field : response.headers) {
    if (equal_in_any_case(field.name, "content-length")) {
      length = parse_length(field.value);
    } else if (equal_in_any_case(field.name, "connection")) {
      framing.keep_alive &= !has_token(field.value, "close");
    } else if (!equal_in_any_case(field.name, "transfer-encoding")) {
      dated |= equal_in_any_case(field.name, "date");
      write_field(out, field);
    }
  }
  if (!dated) write_date(out);

  // The handler's length stands only where the server cannot know better: for a stream, or a HEAD with no body.
  const bool left_out = terms.head_only && response.body.empty() && length;
  if (!response.stream && !left_out) length = response.body.size();
  if (response.status == 205) length = 0;
  if (response.status == 204 || response.status == 304) {
    framing.body = BodyFraming::none;
  } else if (length) {
    framing.body = BodyFraming::counted;
    framing.length = *length;
    out.append("Content-Length: ");
    write_number(out, *length);
    out.append("\r\n");
  } else if (terms.http_1_0) {
    framing.body = BodyFraming::until_close;
    framing.keep_alive = false;
  } else {
    framing.body = BodyFraming::chunked;
    out.append("Transfer-Encoding: chunked\r\n");
  }
  if (terms.head_only || response.status == 205) framing.body = BodyFraming::none;

  if (!framing.keep_alive) out.append("Connection: close\r\n");
  if (framing.keep_alive && terms.http_1_0) out.append("Connection: keep-alive\r\n");
  out.append("\r\n");
  return framing;
}

void write_chunk_start(Buffer& out, std::size_t size) {
  write_number(out, size, 16);
  out.append("\r\n");
}

}  // namespace dunlin::detail

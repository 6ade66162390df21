#include "wire/response_writer.hpp"

#include <dunlin/detail/per_thread.hpp>

#include <array>
#include <ctime>
#include <optional>

#include "message/date.hpp"
#include "message/syntax.hpp"
#include "wire/write.hpp"

namespace dunlin::detail {
namespace {

/// The line is formatted once a second on each thread.
DUNLIN_PER_THREAD void write_date(Buffer& out) {
  constexpr std::size_t size = std::string_view("Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n").size();
  thread_local std::time_t formatted = 0;
  thread_local std::array<char, size> line;
  if (const std::time_t second = std::time(nullptr); second != formatted) {
    fmt::format_to_n(line.data(), size, "Date: {}\r\n", format_date(second));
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

}  // namespace

ResponseFraming write_head(Buffer& out, const http::Response& response, ResponseTerms terms) {
  write_status_line(out, response.status);
  ResponseFraming framing{.keep_alive = terms.keep_alive};
  std::optional<std::uint64_t> length;
  bool dated = false;
  for (const http::Field field : response.headers) {
    if (equal_in_any_case(field.name, "content-length")) {
      length = parse_decimal(field.value);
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
    write_length(out, *length);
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

}  // namespace dunlin::detail

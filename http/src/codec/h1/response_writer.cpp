#include "codec/h1/response_writer.hpp"

#include "message/access.hpp"
#include "message/date.hpp"
#include "message/field_lines.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

void write_date(Buffer& out) {
  constexpr std::string_view shape = "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n";
  char* line = out.reserve(shape.size()).data();
  shape.copy(line, shape.size());
  copy_current_date(line + shape.find('S'));
  out.commit(shape.size());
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
  for (std::string_view lines = HeadersAccess::lines(response.headers); !lines.empty();) {
    const FieldLine field(lines);
    if (field.is("content-length")) {
      length = parse_decimal(field.value());
    } else if (field.is("connection")) {
      framing.keep_alive &= !has_token(field.value(), "close");
    } else if (!field.is("transfer-encoding")) {
      dated |= field.is("date");
      out.append(field.text());
    }
  }
  if (!dated) write_date(out);

  length = content_length(response, length, terms.head_only);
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
  if (terms.head_only || !may_have_body(response.status)) framing.body = BodyFraming::none;

  if (!framing.keep_alive) out.append("Connection: close\r\n");
  if (framing.keep_alive && terms.http_1_0) out.append("Connection: keep-alive\r\n");
  out.append("\r\n");
  return framing;
}

void write_switching_head(Buffer& out, const http::Response& response) {
  write_status_line(out, response.status);
  for (std::string_view lines = HeadersAccess::lines(response.headers); !lines.empty();) {
    const FieldLine field(lines);
    if (!field.is("content-length") && !field.is("transfer-encoding")) out.append(field.text());
  }
  out.append("\r\n");
}

}  // namespace dunlin::http::detail

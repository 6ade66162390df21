#include "codec/h1/request_writer.hpp"

#include "message/field_lines.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {

Result<OutgoingFraming> write_request_head(Buffer& out, const http::ClientRequest& request, std::string_view target,
                                           std::string_view host) {
  if (!is_token(request.method))
    return fail(std::errc::invalid_argument, "the request's method is not a valid HTTP method name");
  const auto breaks_line = [](char c) { return c == ' ' || is_control(c); };
  if (std::ranges::any_of(target, breaks_line) || std::ranges::any_of(host, breaks_line)) {
    return fail(std::errc::invalid_argument, "a URL's target and host may not have a space or a control character");
  }
  if (request.stream && !request.body.empty()) {
    return fail(std::errc::invalid_argument, "a request may have a body or a stream, but not both");
  }
  out.append(fmt::format("{} {} HTTP/1.1\r\n", request.method, target));
  write_field(out, {"Host", request.headers.get("Host").value_or(host)});
  std::optional<std::uint64_t> length;
  for (const http::Field field : request.headers) {
    if (equal_in_any_case(field.name, "content-length")) {
      length = parse_decimal(field.value);
    } else if (!equal_in_any_case(field.name, "host") && !equal_in_any_case(field.name, "transfer-encoding")) {
      write_field(out, field);
    }
  }
  if (!request.stream) length = request.body.size();

  const bool expects_body = request.method == "POST" || request.method == "PUT" || request.method == "PATCH";
  if (!length) {
    out.append("Transfer-Encoding: chunked\r\n");
  } else if (*length != 0 || expects_body) {
    write_length(out, *length);
  }
  out.append("\r\n");
  return OutgoingFraming{.body = length ? BodyFraming::counted : BodyFraming::chunked, .length = length.value_or(0)};
}

}  // namespace dunlin::http::detail

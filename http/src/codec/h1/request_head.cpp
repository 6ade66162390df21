// RequestParser, up to the end of the head.
#include <dunlin/http/response.hpp>

#include <optional>

#include "codec/h1/plain_head.hpp"
#include "codec/h1/request_parser.hpp"
#include "message/head_rules.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

struct RequestLine {
  std::string_view method;
  std::string_view target;
  char major;
  char minor;
};

/// Blank lines may come before a request.
std::string_view skip_blank_lines(std::string_view bytes) noexcept {
  while (bytes.starts_with('\r') || bytes.starts_with('\n')) bytes.remove_prefix(1);
  return bytes;
}

/// Splits "GET /path HTTP/1.1\r".
std::optional<RequestLine> split_line(std::string_view line) noexcept {
  constexpr std::string_view shape = " HTTP/1.1\r";
  if (line.size() < shape.size()) return std::nullopt;
  const std::string_view version = line.substr(line.size() - shape.size());
  if (!version.starts_with(" HTTP/") || !is_digit(version[6]) || version[7] != '.' || !is_digit(version[8]) ||
      version[9] != '\r') {
    return std::nullopt;
  }
  line.remove_suffix(shape.size());
  const std::string_view method = take_until(line, ' ');
  if (trim(line).empty()) return std::nullopt;
  return RequestLine{.method = method, .target = trim(line), .major = version[6], .minor = version[8]};
}

std::unexpected<Error> malformed_line() {
  return http::fail(400, "the request line is not \"METHOD target HTTP/1.1\", ended by CRLF");
}

std::unexpected<Error> unsupported_version() {
  return http::fail(505, "this connection speaks HTTP/1.1 and HTTP/1.0");
}

/// Percent-encodes the bytes of `target`, which is a part of `input`, that are not ASCII.
void encode_target(Buffer& input, std::string_view target) {
  const std::string_view bytes = input.view();
  Buffer encoded;
  encoded.append({bytes.begin(), target.begin()});
  append_target(encoded, target);
  encoded.append({target.end(), bytes.end()});
  input = std::move(encoded);
}

}  // namespace

void RequestParser::start_llhttp() noexcept {
  llhttp_init(&llhttp_, HTTP_REQUEST, &settings);
  llhttp_set_lenient_version(&llhttp_, 1);  // it is checked here, where HTTP/1.2 is served and HTTP/3.0 gets a 505
  llhttp_.data = this;
}

Result<bool> RequestParser::parse_head(Buffer& input) {
  const std::string_view allowed = input.view().substr(0, max_header_);
  if (HeadFields fields; parsed_ == 0 && read_plain_head(allowed, head_, fields)) [[likely]] {
    input.consume(static_cast<std::size_t>(head_.header_lines.end() - allowed.begin()) + 2);
    head_.version = "HTTP/1.1";
    framing_.keep_alive = !fields.close;
    finished_ = true;
    DUNLIN_TRY(fields.rules.apply(head_, connect_));
    return true;
  }
  return parse_with_llhttp(input, allowed);
}

Result<bool> RequestParser::parse_with_llhttp(Buffer& input, std::string_view allowed) {
  if (parsed_ == 0) start_llhttp();
  if (llhttp_.error == HPE_OK) llhttp_execute(&llhttp_, allowed.data() + parsed_, allowed.size() - parsed_);
  if (llhttp_.error == HPE_PAUSED) {
    const std::string_view head(allowed.begin(), llhttp_.error_pos);
    input.consume(head.size());
    DUNLIN_TRY(take_apart(skip_blank_lines(head)));
    return true;
  }
  if (llhttp_.error != HPE_OK && DUNLIN_TRY(judge_refused_line(input, allowed))) return parse_head(input);

  parsed_ = allowed.size();
  if (allowed.size() < max_header_) return false;
  const std::string_view head = skip_blank_lines(allowed);
  if (head.empty()) return malformed_line();
  return head.contains('\n') ? head_too_long(max_header_) : target_too_long(max_header_);
}

/// llhttp has refused the head. Which status that deserves depends on the whole first line.
/// Returns false if more of it is needed, and true if it has been mended and is to be parsed again.
Result<bool> RequestParser::judge_refused_line(Buffer& input, std::string_view allowed) {
  std::string_view rest = skip_blank_lines(allowed);
  // A control character ends the line, or dooms it: a TLS handshake gets its answer at once.
  const std::string_view end(std::ranges::find_if(rest, is_control), rest.end());
  if (end.empty() || end == "\r") return false;

  const std::optional<RequestLine> line = split_line(take_until(rest, '\n'));
  if (!end.starts_with("\r\n") || !line || !is_token(line->method)) return malformed_line();
  if (line->major != '1') return unsupported_version();
  if (llhttp_.error == HPE_INVALID_METHOD || llhttp_.error == HPE_INVALID_CONSTANT) {
    if (line->target.contains(' ')) return malformed_line();
    return unknown_method();
  }
  // curl, among others, sends UTF-8 in a query as it was typed.
  if (llhttp_.error == HPE_INVALID_URL && !std::ranges::all_of(line->target, is_ascii)) {
    encode_target(input, line->target);
    parsed_ = 0;
    return true;
  }
  return http::fail(400, llhttp_.reason);
}

Result<> RequestParser::take_apart(std::string_view head) {
  const std::optional<RequestLine> line = split_line(take_until(head, '\n'));
  if (!line) return malformed_line();
  head_.method = line->method;
  head_.target = line->target;
  head_.header_lines = head.substr(0, head.size() - 2);
  if (line->major != '1') return unsupported_version();
  framing_.http_1_0 = line->minor == '0';
  return interpret();
}

Result<> RequestParser::interpret() {
  head_.version = framing_.http_1_0 ? "HTTP/1.0" : "HTTP/1.1";
  DUNLIN_TRY(read_fields());

  remainder_ = chunked_ ? 0 : llhttp_.content_length;
  head_.declared_size = remainder_;
  framing_.has_body = chunked_ || remainder_ != 0;
  finished_ = !framing_.has_body;
  if (connect_ == Connect::served && head_.method == "CONNECT") [[unlikely]] {
    if (framing_.has_body) return http::fail(400, "a CONNECT request may not have a body");
    framing_.keep_alive = false;  // if it is refused, what follows was meant for the tunnel
  }
  return {};
}

Result<> RequestParser::read_fields() {
  HeadFields fields;
  for (std::string_view lines = head_.header_lines; !lines.empty();) fields.read(FieldLine(lines));
  DUNLIN_TRY(fields.rules.apply(head_, connect_));
  framing_.keep_alive = (fields.keep_alive || !framing_.http_1_0) && !fields.close;

  if (fields.codings == 0) return {};
  if (framing_.http_1_0) return http::fail(400, "an HTTP/1.0 request may not have Transfer-Encoding");
  chunked_ = (llhttp_.flags & F_CHUNKED) != 0 && !fields.coding.empty();
  if (!chunked_) return http::fail(400, "Transfer-Encoding does not end in chunked");
  if (fields.codings > 1 || !equal_in_any_case(fields.coding, "chunked"))
    return http::fail(501, "the only supported transfer coding is chunked");
  return {};
}

}  // namespace dunlin::http::detail

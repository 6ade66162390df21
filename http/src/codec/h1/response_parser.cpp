#include "codec/h1/response_parser.hpp"

#include <cstring>

#include "codec/h1/trailer_callbacks.hpp"
#include "message/access.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

std::unexpected<Error> bad_response(std::string_view why) {
  return fail(std::errc::bad_message, fmt::format("the response is not valid: {}", why));
}

}  // namespace

constinit const llhttp_settings_t ResponseParser::settings = [] {
  llhttp_settings_t callbacks{};
  callbacks.on_headers_complete = callbacks.on_message_complete = [](llhttp_t*) -> int { return HPE_PAUSED; };
  callbacks.on_body = on_content;
  return callbacks;
}();

ResponseParser::ResponseParser(std::size_t max_header, bool answers_head) noexcept
    : max_header_(max_header), answers_head_(answers_head), allowance_(max_header) {
  restart();
}

void ResponseParser::restart() noexcept {
  llhttp_init(&llhttp_, HTTP_RESPONSE, &settings);
  llhttp_set_lenient_spaces_after_chunk_size(&llhttp_, 1);  // some servers pad it
  llhttp_set_lenient_optional_cr_before_lf(&llhttp_, 1);    // and scripts end their header lines with LF alone
  llhttp_.data = this;
  parsed_ = 0;
}

Result<std::optional<ResponseHead>> ResponseParser::parse_head(Buffer& input) {
  for (;; restart()) {
    const std::string_view allowed = input.view().substr(0, allowance_);
    const llhttp_errno_t status = llhttp_execute(&llhttp_, allowed.data() + parsed_, allowed.size() - parsed_);
    parsed_ = allowed.size();
    if (status == HPE_OK && parsed_ < allowance_) return std::nullopt;
    if (status == HPE_OK) return bad_response(fmt::format("its headers are longer than {} bytes", max_header_));
    if (status != HPE_PAUSED) return bad_response(llhttp_.reason);

    const std::string_view bytes(allowed.begin(), llhttp_.error_pos);
    input.consume(bytes.size());
    allowance_ -= bytes.size();
    const bool switches = llhttp_.status_code == 101;
    if (llhttp_.status_code < 100 || (switches && !expects_upgrade_) || llhttp_.http_major != 1) {
      return bad_response("it is not an answer in HTTP/1");
    }
    if (llhttp_.status_code >= 200 || switches) return take_apart(bytes);
  }
}

Result<ResponseHead> ResponseParser::take_apart(std::string_view bytes) {
  bytes.remove_prefix(bytes.find_first_not_of("\r\n"));
  // llhttp also ends this line at two CRs, and would then heed a header that the caller never sees.
  if (take_until(bytes, '\n').contains("\r\r")) return bad_response("its status line has a stray CR");
  Buffer lines;
  lines.reserve(bytes.size());
  int codings = 0;
  bool chunked = false;
  while (!bytes.empty()) {
    std::string_view line = take_until(bytes, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.empty()) break;
    lines.append(line);
    lines.append("\r\n");
    const std::string_view name = take_until(line, ':');
    if (!is_token(name)) return bad_response("a header's name is not a token");
    if (!equal_in_any_case(name, "Transfer-Encoding")) continue;
    chunked = ++codings == 1 && (llhttp_.flags & F_CHUNKED) != 0 && equal_in_any_case(trim(line), "chunked");
  }
  ResponseHead head{.status = llhttp_.status_code, .headers = HeadersAccess::own(std::move(lines))};

  const bool has_no_body = answers_head_ || head.status == 204 || head.status == 304;
  if (!has_no_body && codings > 0 && !chunked) return bad_response("its transfer coding is not plain chunked");
  if (has_no_body) llhttp_.flags |= F_SKIPBODY;
  finished_ = has_no_body || ((llhttp_.flags & F_CONTENT_LENGTH) != 0 && llhttp_.content_length == 0);
  keep_alive_ = llhttp_should_keep_alive(&llhttp_) != 0;
  allowance_ = max_header_;
  llhttp_set_lenient_optional_cr_before_lf(&llhttp_, 0);  // in a chunk's framing it could hide a second response
  return head;
}

Result<std::string_view> ResponseParser::parse_body(Buffer& input) {
  if (finished_ || input.empty()) return {};
  const std::span<char> bytes = input.span();
  scanned_ = decoded_end_ = bytes.data();
  static llhttp_settings_t body_settings = keeping_trailers<ResponseParser>(settings);
  llhttp_.settings = &body_settings;
  llhttp_resume(&llhttp_);
  const llhttp_errno_t status = llhttp_execute(&llhttp_, bytes.data(), bytes.size());
  const char* end = status == HPE_OK ? bytes.data() + bytes.size() : llhttp_.error_pos;
  if (status == HPE_USER || std::cmp_greater(end - scanned_, allowance_)) {
    return bad_response("its chunk extensions or trailers are too long");
  }
  if (status != HPE_OK && status != HPE_PAUSED) return bad_response(llhttp_.reason);
  allowance_ -= static_cast<std::size_t>(end - scanned_);
  finished_ = status == HPE_PAUSED;
  input.consume(static_cast<std::size_t>(end - bytes.data()));
  return std::string_view(bytes.data(), decoded_end_);
}

int ResponseParser::on_content(llhttp_t* parser, const char* data, std::size_t size) noexcept {
  ResponseParser& self = *static_cast<ResponseParser*>(parser->data);
  if (size == 0) return 0;
  if (std::cmp_greater(data - self.scanned_, self.allowance_)) return HPE_USER;
  if (data != self.decoded_end_) std::memmove(self.decoded_end_, data, size);
  self.decoded_end_ += size;
  self.scanned_ = data + size;
  self.allowance_ = self.max_header_;
  return 0;
}

Result<> ResponseParser::parse_eof() {
  if ((llhttp_.flags & (F_CHUNKED | F_CONTENT_LENGTH)) != 0) return bad_response("it ends before its body does");
  finished_ = true;
  return {};
}

}  // namespace dunlin::http::detail

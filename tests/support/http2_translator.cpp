#include "support/http2_translator.hpp"

#include "message/access.hpp"
#include "message/syntax.hpp"

namespace test {

void Http2Translator::send(std::string_view bytes) {
  text_ += bytes;
  while (sending_ == 0 ? send_head() : send_body()) continue;
}

bool Http2Translator::send_head() {
  const std::size_t end = text_.find("\r\n\r\n");
  if (end == std::string::npos) return false;
  const std::string head = text_.substr(0, end + 2);
  text_.erase(0, end + 4);

  std::string_view lines = head;
  std::string_view first = http::detail::take_until(lines, '\n');
  const std::string_view method = http::detail::take_until(first, ' ');
  Fields fields = fields_of(method, http::detail::take_until(first, ' '));
  is_chunked_ = false;
  remainder_ = 0;
  for (const http::Field field : http::detail::HeadersAccess::constant(lines)) {
    const std::string name = http::detail::in_lower_case(field.name);
    is_chunked_ |= name == "transfer-encoding";
    if (name == "content-length") remainder_ = detail::parse_decimal(field.value).value();
    if (name != "host" && name != "connection" && name != "transfer-encoding") fields.emplace_back(name, field.value);
  }
  const bool has_body = is_chunked_ || remainder_ != 0;
  const int stream = client.open(fields, !has_body);
  sending_ = has_body ? stream : 0;
  return true;
}

bool Http2Translator::send_body() {
  std::string content;
  if (is_chunked_) {
    const std::size_t line_end = text_.find("\r\n");
    const std::size_t size = line_end != std::string::npos ? std::stoul(text_, nullptr, 16) : 0;
    if (line_end == std::string::npos || text_.size() < line_end + size + 4) return false;
    content = text_.substr(line_end + 2, size);
    text_.erase(0, line_end + size + 4);
  } else {
    content = text_.substr(0, remainder_);
    if (content.empty()) return false;
    text_.erase(0, content.size());
    remainder_ -= content.size();
  }
  const bool ends = is_chunked_ ? content.empty() : remainder_ == 0;
  client.send_content(sending_, content, ends);
  if (ends) sending_ = 0;
  return true;
}

Result<Reply> Http2Translator::read_head() {
  if (!was_interim_) reading_ += 2;
  Result<Reply> head = client.read_head(reading_);
  was_interim_ = head && head->status < 200;
  return head;
}

}  // namespace test

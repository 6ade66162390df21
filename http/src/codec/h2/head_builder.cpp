#include "codec/h2/head_builder.hpp"

#include "message/field_lines.hpp"
#include "message/head_rules.hpp"

namespace dunlin::http::detail::h2 {
namespace {

/// One byte of HPACK can stand for a field of 4 KiB.
constexpr std::size_t most_discarded_fields = std::size_t{256} << 10;

constexpr std::size_t room_for_syntax = 64;

}  // namespace

void HeadBuilder::begin() noexcept {
  size_ = 0;
  for (Buffer* part : {&method_, &path_, &authority_, &cookies_, &lines_}) part->reset();
}

bool HeadBuilder::add(std::string_view name, std::string_view value) {
  size_ += name.size() + value.size() + 4;
  if (name == ":method") {
    method_.append(value);
  } else if (name == ":path") {
    path_.append(value);
  } else if (name == ":authority" || name == "host") {
    if (authority_.empty()) authority_.append(value);  // the pseudo-field comes first, and prevails
  } else if (name.starts_with(':') || lines_.size() + cookies_.size() > max_header_) {
    // It is left out.
  } else if (name == "cookie") {
    if (!cookies_.empty()) cookies_.append("; ");  // clients split the field, so that it compresses better
    cookies_.append(value);
  } else {
    write_field(lines_, {name, value});
  }
  return size_ <= max_header_ || size_ - max_header_ <= most_discarded_fields;
}

ReceivedHead HeadBuilder::finish() {
  ReceivedHead head;
  Buffer& bytes = head.bytes;
  bytes.reserve(method_.size() + path_.size() + authority_.size() + cookies_.size() + lines_.size() + room_for_syntax);
  bytes.append(method_.view());
  head.method_size = bytes.size();
  append_target(bytes, (path_.empty() ? authority_ : path_).view());  // CONNECT has no path
  head.target_size = bytes.size() - head.method_size;
  write_field(bytes, {"host", authority_.view()});
  bytes.append(lines_.view());
  if (!cookies_.empty()) write_field(bytes, {"cookie", cookies_.view()});
  begin();
  return head;
}

Buffer HeadBuilder::finish_trailers() {
  if (!cookies_.empty()) write_field(lines_, {"cookie", cookies_.view()});  // it counts against the limit
  Buffer lines = std::move(lines_);
  begin();
  return lines;
}

Result<RequestHead> ReceivedHead::interpret(std::size_t max_header, std::size_t max_body, Connect connect) const {
  // What HTTP/1.1 would add, so that the limit falls at the same request in both.
  constexpr std::size_t around_target = std::string_view("  HTTP/1.1\r\n").size();
  constexpr std::size_t blank_line = 2;
  if (method_size + target_size + around_target > max_header) return target_too_long(max_header);
  if (bytes.size() + around_target + blank_line > max_header) return head_too_long(max_header);

  RequestHead head;
  head.method = method();
  head.target = bytes.view().substr(method_size, target_size);
  head.version = "HTTP/2";
  head.max_body = max_body;
  head.header_lines = bytes.view().substr(method_size + target_size);
  HeadRules rules;
  for (std::string_view lines = head.header_lines; !lines.empty();) {
    const FieldLine field(lines);
    if (!rules.read(field) && field.is("content-length")) head.declared_size = parse_decimal(field.value()).value_or(0);
  }
  DUNLIN_TRY(rules.apply(head, connect));
  return head;
}

}  // namespace dunlin::http::detail::h2

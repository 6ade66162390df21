#include "h2/head_builder.hpp"

#include "wire/write.hpp"

namespace dunlin::detail::h2 {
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

Buffer HeadBuilder::finish() {
  Buffer head;
  head.reserve(method_.size() + path_.size() + authority_.size() + cookies_.size() + lines_.size() + room_for_syntax);
  head.append(method_.view());
  head.append(" ");
  head.append((path_.empty() ? authority_ : path_).view());  // CONNECT has no path
  head.append(" HTTP/1.1\r\n");
  write_field(head, {"host", authority_.view()});
  head.append(lines_.view());
  if (!cookies_.empty()) write_field(head, {"cookie", cookies_.view()});
  head.append("\r\n");
  begin();
  return head;
}

}  // namespace dunlin::detail::h2

#include "reply_reader.hpp"

#include <cstring>

namespace dunlin::redis::detail {
namespace {

constexpr int deepest_reply = 128;
constexpr std::size_t longest_line = std::size_t{16} << 20;  // a script may make an error or a status of any length

std::unexpected<Error> malformed(std::string_view why) {
  return fail(std::errc::protocol_error, fmt::format("the reply is not one of Redis: {}", why));
}

}  // namespace

Result<Value> ReplyReader::read_value(const More& more, int depth) {
  using enum Value::Kind;
  const std::string_view line = DUNLIN_TRY(read_line(more));
  const char mark = line.empty() ? '\0' : line.front();
  const std::string_view rest = line.substr(line.empty() ? 0 : 1);
  if (mark == '+' || mark == '-') return Value{mark == '+' ? string : error, std::string(rest)};

  std::int64_t number = 0;
  const auto [end, fault] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (fault != std::errc() || end != rest.data() + rest.size()) return malformed("a line is not understood");
  if (mark == ':') return Value{integer, std::string(rest)};
  if ((mark != '$' && mark != '*') || number < -1) return malformed("a line is not understood");
  if (number == -1) return Value();

  Value value{mark == '$' ? string : array};
  if (mark == '$') {
    DUNLIN_TRY(read_bytes(more, static_cast<std::size_t>(number), value.text));
    if (!DUNLIN_TRY(read_line(more)).empty()) return malformed("a string is longer than it says");
    return value;
  }
  if (depth == deepest_reply) return fail(Errc::too_large, fmt::format("the reply is nested more than {} deep", depth));
  for (std::int64_t i = 0; i < number; ++i) value.elements.push_back(DUNLIN_TRY(read_value(more, depth + 1)));
  return value;
}

// Memory follows the bytes that have come, and not the size that was announced.
Result<> ReplyReader::read_bytes(const More& more, std::size_t size, std::string& out) {
  out.assign(buffer_.data() + begin_, std::min(size, end_ - begin_));
  begin_ += out.size();
  for (std::size_t filled = out.size(); filled < size;) {
    if (filled == out.size()) out.resize(std::min(size, 2 * filled + buffer_size));
    filled += DUNLIN_TRY(more(std::span(out).subspan(filled)));
  }
  return {};
}

Result<std::string_view> ReplyReader::read_line(const More& more) {
  for (std::size_t searched = 0;;) {
    const std::string_view unread(buffer_.data() + begin_, end_ - begin_);
    if (const std::size_t found = unread.find("\r\n", searched); found != std::string_view::npos) {
      begin_ += found + 2;
      return unread.substr(0, found);
    }
    if (unread.size() >= longest_line) return malformed("a line is too long");
    searched = unread.empty() ? 0 : unread.size() - 1;
    if (begin_ != 0) std::memmove(buffer_.data(), unread.data(), unread.size());
    begin_ = 0;
    end_ = unread.size();
    if (end_ == buffer_.size()) buffer_.resize(2 * end_);
    end_ += DUNLIN_TRY(more(std::span(buffer_).subspan(end_)));
  }
}

}  // namespace dunlin::redis::detail

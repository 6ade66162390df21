#include <dunlin/net/reader.hpp>

#include <algorithm>

#include "net/internal/conn_access.hpp"

namespace dunlin::net {

Result<std::string> Reader::read_line(const Context& ctx) {
  DUNLIN_TRY(ctx.check());
  for (;;) {
    const std::string_view bytes = buffer_.view();
    const std::size_t newline = bytes.find('\n', searched_);
    std::string_view line = bytes.substr(0, newline);
    searched_ = line.size();
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.size() > options_.max_line) {
      return fail(Errc::too_large, fmt::format("a line is longer than {} bytes", options_.max_line));
    }
    if (newline != std::string_view::npos) {
      std::string result(line);
      consume(newline + 1);
      return result;
    }
    const Result<std::size_t> more = detail::ConnAccess::read(conn_, ctx, buffer_);
    if (more) continue;
    const bool is_cut_off = more.error() == Errc::eof && !buffer_.empty();
    return is_cut_off ? fail(Errc::eof, "the stream ended inside a line") : fail(more.error());
  }
}

Result<> Reader::read_exact(const Context& ctx, std::span<char> buffer) {
  DUNLIN_TRY(ctx.check());
  // The bytes gather here, and not in the caller's buffer, so that a timeout loses none.
  while (buffer_.size() < buffer.size()) {
    buffer_.reserve(buffer.size() - buffer_.size());
    DUNLIN_TRY(detail::ConnAccess::read(conn_, ctx, buffer_));
  }
  consume(buffer_.view().copy(buffer.data(), buffer.size()));
  return {};
}

Result<std::size_t> Reader::read(const Context& ctx, std::span<char> buffer) {
  if (buffer_.empty()) return conn_.read(ctx, buffer);
  const std::size_t count = std::min(buffer.size(), buffer_.size());
  DUNLIN_TRY(read_exact(ctx, buffer.first(count)));
  return count;
}

void Reader::consume(std::size_t count) noexcept {
  buffer_.consume(count);
  searched_ -= std::min(searched_, count);
  if (buffer_.empty()) buffer_.reset();
}

}  // namespace dunlin::net

// RFC 2046 and RFC 7578. Lines may end in CRLF or, from hand-made bodies, in LF: the first boundary says which.
#include <dunlin/http/form.hpp>
#include <dunlin/http/response.hpp>

#include <cstring>

#include "message/access.hpp"
#include "message/media_type.hpp"

namespace dunlin::http {
namespace {

using detail::find_parameter;
using detail::take_until;

constexpr std::size_t multipart_read_size = std::size_t{32} << 10;
constexpr std::size_t longest_padding = 256;

/// A handler that allows larger bodies is likely to store each part and drop it.
constexpr std::size_t most_counted_of_earlier_parts = std::size_t{8} << 20;

/// The length of the line ending that `text` starts with, if it does.
std::size_t line_ending(std::string_view text) noexcept {
  if (text.starts_with("\r\n")) return 2;
  return text.starts_with('\n') ? 1 : 0;
}

/// Browsers write a quote in a name as %22.
std::string text_parameter(std::string_view disposition, const std::string& name) {
  if (const std::optional<std::string> extended = find_parameter(disposition, name + '*')) {
    std::string_view rest = *extended;
    const bool is_utf8 = detail::equal_in_any_case(take_until(rest, '\''), "utf-8");
    take_until(rest, '\'');
    if (is_utf8) return detail::percent_decode(rest);
  }
  std::string text = find_parameter(disposition, name).value_or("");
  for (std::size_t at = 0; (at = text.find("%22", at)) != std::string::npos;) text.replace(at, 3, "\"");
  return text;
}

std::string safe_filename(std::string name) {
  name.erase(0, name.find_last_of("/\\") + 1);
  std::ranges::replace_if(name, detail::is_control, '_');
  return name == "." || name == ".." ? "_" : name;
}

Result<Part> parse_part_head(std::string_view block) {
  std::vector<std::string> lines;
  while (!block.empty()) {
    std::string_view line = take_until(block, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    const bool folded = !lines.empty() && (line.starts_with(' ') || line.starts_with('\t'));
    (folded ? lines.back() : lines.emplace_back()) += line;
  }
  Part part;
  for (std::string_view line : lines) {
    const bool has_colon = line.contains(':');
    const std::string_view name = take_until(line, ':');
    if (!has_colon || !detail::is_token(name)) return fail(400, "a part's header is not \"Name: value\"");
    part.headers.add(name, detail::trim(line));
  }
  const std::string_view disposition = part.headers.get("Content-Disposition").value_or("");
  part.name = text_parameter(disposition, "name");
  part.filename = safe_filename(text_parameter(disposition, "filename"));
  return part;
}

}  // namespace

Multipart::Multipart(BodyReader& body, std::string_view boundary, const MultipartOptions& options)
    : body_(&body), options_(options), delimiter_(fmt::format("\n--{}", boundary)) {
  input_.append("\n");  // the first boundary need not follow a line
}

Result<std::optional<Part>> Multipart::next(const Context& ctx) {
  while (place_ == Place::content) consume(DUNLIN_TRY(content(ctx)).size());
  if (place_ == Place::end) return std::nullopt;
  detail::RequestAccess::limit_kept(*body_, most_counted_of_earlier_parts);
  if (parts_ == options_.max_parts) return fail(413, fmt::format("there are more than {} parts", parts_));
  const std::string_view block = DUNLIN_TRY(header_block(ctx));
  Part part = DUNLIN_TRY(parse_part_head(block));
  input_.consume(block.size());
  blank_line_ = line_ending(input_.view());
  place_ = Place::content;
  ++parts_;
  return part;
}

Result<std::size_t> Multipart::read(const Context& ctx, std::span<char> buffer) {
  if (buffer.empty()) return 0;
  const std::string_view bytes = parts_ != 0 ? DUNLIN_TRY(content(ctx)) : "";
  if (bytes.empty()) return dunlin::fail(Errc::eof);
  const std::size_t count = bytes.copy(buffer.data(), buffer.size());
  consume(count);
  return count;
}

Result<std::string> Multipart::read_all(const Context& ctx) {
  std::string all;
  while (parts_ != 0 && place_ == Place::content) {
    const std::string_view bytes = DUNLIN_TRY(content(ctx));
    DUNLIN_TRY(body_->keep(ctx, bytes.size()));
    all += bytes;
    consume(bytes.size());
  }
  return all;
}

/// Some bytes of the part, or nothing at its end.
Result<std::string_view> Multipart::content(const Context& ctx) {
  while (known_content_ == 0 && place_ == Place::content) {
    known_content_ = scan();
    if (known_content_ == 0 && place_ == Place::content) DUNLIN_TRY(fill(ctx));
    const std::size_t blank = std::min(blank_line_, known_content_);
    blank_line_ -= blank;
    consume(blank);
  }
  return input_.view().substr(0, known_content_);
}

void Multipart::consume(std::size_t count) noexcept {
  input_.consume(count);
  known_content_ -= count;
}

/// How many bytes are content for sure. If a delimiter comes first, it takes that and changes the place.
std::size_t Multipart::scan() {
  const std::string_view bytes = input_.view();
  if (bytes.size() < delimiter_.size()) return 0;
  const auto* found =
      static_cast<const char*>(memmem(bytes.data(), bytes.size(), delimiter_.data(), delimiter_.size()));
  if (found == nullptr) return bytes.size() - delimiter_.size() + 1;
  if (found != bytes.data()) return static_cast<std::size_t>(found - bytes.data());

  std::string_view rest = bytes.substr(delimiter_.size());
  if (rest == "-") return 0;
  if (rest.starts_with("--")) {
    place_ = Place::end;
    return 0;
  }
  rest.remove_prefix(
      std::min({rest.substr(0, longest_padding).find_first_not_of(" \t"), rest.size(), longest_padding}));
  if (rest.empty() || rest == "\r") return 0;
  const std::size_t ending = line_ending(rest);
  if (ending == 0) return 1;  // it only looked like one
  if (parts_ == 0 && ending == 2) delimiter_.insert(0, "\r");
  input_.consume(bytes.size() - rest.size() + ending);
  place_ = Place::headers;
  return 0;
}

/// The lines up to the blank one, which is in the input after them.
Result<std::string_view> Multipart::header_block(const Context& ctx) {
  for (std::size_t size = 0;;) {
    const std::string_view rest = input_.view().substr(size);
    const std::size_t newline = rest.find('\n');
    if (size + std::min(newline, rest.size()) > options_.max_part_header) {
      return fail(413, fmt::format("a part's headers are longer than {} bytes", options_.max_part_header));
    }
    if (line_ending(rest) != 0) return input_.view().substr(0, size);
    if (newline != std::string_view::npos) {
      size += newline + 1;
    } else {
      DUNLIN_TRY(fill(ctx));
    }
  }
}

Result<> Multipart::fill(const Context& ctx) {
  const Result<std::size_t> count = body_->read(ctx, input_.reserve(multipart_read_size));
  if (!count && count.error() == Errc::eof) return fail(400, "the multipart body ends before its closing boundary");
  input_.commit(DUNLIN_TRY(count));
  return {};
}

}  // namespace dunlin::http

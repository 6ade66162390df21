#include "handlers/files/file_response.hpp"

#include "handlers/files/conditions.hpp"
#include "handlers/files/range.hpp"
#include "message/access.hpp"
#include "message/date.hpp"
#include "message/failure.hpp"
#include "message/field_lines.hpp"
#include "message/random_token.hpp"

namespace dunlin::http::detail {
namespace {

/// Some text, and then a range of the file.
struct Segment {
  std::string text;
  ByteRange range;
};

constexpr std::string_view fields_of_content = "Accept-Ranges: bytes\r\nX-Content-Type-Options: nosniff\r\n";

/// These need none of the checks of `Headers::add`.
http::Headers describe_file(const Validators& validators, std::string_view more_lines) {
  const DateText modified = format_date(validators.modified);
  Buffer lines;
  write_field(lines, {"ETag", validators.etag});
  write_field(lines, {"Last-Modified", {modified.data(), modified.size()}});
  lines.append(more_lines);
  return HeadersAccess::own(std::move(lines));
}

std::string content_range(ByteRange range, std::uint64_t size) {
  return fmt::format("bytes {}-{}/{}", range.offset, range.offset + range.size - 1, size);
}

void stream_segments(http::Response& response, file::File file, std::vector<Segment> segments) {
  std::uint64_t length = 0;
  for (const Segment& segment : segments) length += segment.text.size() + segment.range.size;
  response.headers.add("Content-Length", std::to_string(length));
  response.stream = [file = std::move(file), segments = std::move(segments)](const Context& ctx,
                                                                             http::BodyWriter& out) -> Result<> {
    for (const auto& [text, range] : segments) {
      DUNLIN_TRY(out.write(ctx, text));
      DUNLIN_TRY(out.write_file(ctx, file, range.offset, range.size));
    }
    return {};
  };
}

void attach_ranges(http::Response& response, FoundFile found, const std::vector<ByteRange>& ranges,
                   std::string_view content_type) {
  const std::string boundary = random_token();
  std::vector<Segment> segments;
  segments.reserve(ranges.size() + 1);
  for (const ByteRange range : ranges) {
    segments.push_back(
        {fmt::format("{}--{}\r\nContent-Type: {}\r\nContent-Range: {}\r\n\r\n", segments.empty() ? "" : "\r\n",
                     boundary, content_type, content_range(range, found.info.size)),
         range});
  }
  segments.push_back({fmt::format("\r\n--{}--\r\n", boundary), {0, 0}});
  response.headers.add("Content-Type", "multipart/byteranges; boundary=" + boundary);
  stream_segments(response, std::move(found.file), std::move(segments));
}

Result<> attach_range(const Context& ctx, http::Response& response, file::File file, ByteRange range) {
  if (range.size > largest_file_in_memory) {
    stream_segments(response, std::move(file), {{"", range}});
    return {};
  }
  response.body.resize(range.size);
  if (DUNLIN_TRY(file.read_at(ctx, range.offset, response.body)) == range.size) return {};
  return fail(Errc::eof, "the file shrank while it was read");
}

}  // namespace

Result<http::Response> respond_with_file(const Context& ctx, const http::Headers& asked, FoundFile found,
                                         std::string_view content_type) {
  const Validators validators(found);
  http::Response response{.status = check_conditions(asked, validators)};
  if (response.status == 412) return status_response(412);
  response.headers = describe_file(validators, response.status == 304 ? "" : fields_of_content);
  if (response.status == 304) return response;

  const std::uint64_t size = found.info.size;
  std::optional<std::vector<ByteRange>> ranges;
  if (const auto field = asked.get("Range"); field && range_still_applies(asked, validators)) {
    ranges = parse_ranges(*field, size);
  }
  if (ranges && ranges->empty()) {
    response = status_response(416);
    response.headers.add("Content-Range", fmt::format("bytes */{}", size));
    return response;
  }
  if (ranges) response.status = 206;
  if (ranges && ranges->size() > 1) {
    attach_ranges(response, std::move(found), *ranges, content_type);
    return response;
  }
  if (ranges) response.headers.add("Content-Range", content_range(ranges->front(), size));
  response.headers.add("Content-Type", content_type);
  DUNLIN_TRY(attach_range(ctx, response, std::move(found.file), ranges ? ranges->front() : ByteRange{0, size}));
  return response;
}

}  // namespace dunlin::http::detail

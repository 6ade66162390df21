#include <dunlin/http/form.hpp>
#include <dunlin/http/response.hpp>

#include "content/gzip.hpp"
#include "core/internal/log.hpp"
#include "core/internal/utf8.hpp"
#include "message/access.hpp"
#include "message/syntax.hpp"

namespace dunlin::http {
namespace {

/// Returns the size of the content. If that is more than `room` has, what is left in `room` means nothing.
Result<std::size_t> inflate_body(std::string_view input, std::span<char> room, std::size_t limit) {
  detail::GzipDecoder decoder;
  for (std::size_t size = 0;;) {
    const Result<std::size_t> count = decoder.decode(input, room.subspan(size % room.size()));
    if (!count) return fail(400, fmt::format("the body does not fit its Content-Encoding: {}", count.error()));
    size += *count;
    if (size > limit) return fail(413, fmt::format("once inflated, the body is larger than {} bytes", limit));
    if (*count != 0) continue;
    if (decoder.complete()) return size;
    return fail(400, "the body does not fit its Content-Encoding: it is cut short");
  }
}

}  // namespace

Result<bool> detail::is_compressed(const Request& request) {
  bool found = false;
  for (std::string_view list : request.headers().all("Content-Encoding")) {
    while (!list.empty()) {
      const std::string_view coding = trim(take_until(list, ','));
      if (coding.empty() || equal_in_any_case(coding, "identity")) continue;
      if (!std::exchange(found, true) && (names_gzip(coding) || equal_in_any_case(coding, "deflate"))) continue;
      return http::fail(415, fmt::format("cannot read the Content-Encoding \"{}\": use gzip or deflate, once",
                                         scrub_utf8(printable(coding.substr(0, 32)))));
    }
  }
  return found;
}

Result<std::string_view> read_content(Request& request) {
  if (!DUNLIN_TRY(detail::is_compressed(request))) return request.body();
  const std::string_view body = DUNLIN_TRY(request.body());
  const std::size_t limit = detail::RequestAccess::head(request).max_body;
  // Long content is inflated twice, so that it holds no memory while it waits for the budget.
  std::string content(detail::Allowance::uncounted, '\0');
  const std::size_t size = DUNLIN_TRY(inflate_body(body, content, limit));
  if (size > content.size()) {
    DUNLIN_TRY(detail::RequestAccess::reserve_for_parsing(request, size));
    content.resize(size);
    DUNLIN_TRY(inflate_body(body, content, limit));
  }
  content.resize(size);
  return detail::RequestAccess::keep(request, std::move(content));
}

}  // namespace dunlin::http

#include <dunlin/http/form.hpp>
#include <dunlin/http/response.hpp>

#include "content/gzip.hpp"
#include "message/access.hpp"
#include "message/media_type.hpp"
#include "message/origin.hpp"
#include "message/whole_body.hpp"

namespace dunlin::http {
namespace {

constexpr std::size_t most_form_fields = MultipartOptions().max_parts;

Result<std::string> boundary_of(const Request& request) {
  constexpr std::size_t longest_boundary = 200;  // the standard's 70 is not always kept to
  std::string_view field = request.headers().get("Content-Type").value_or("");
  std::string boundary = detail::find_parameter(field, "boundary").value_or("");
  if (!detail::equal_in_any_case(detail::take_until(field, '/'), "multipart")) {
    return fail(415, "the Content-Type must be multipart/form-data");
  }
  if (boundary.empty() || boundary.size() > longest_boundary) {
    return fail(400, fmt::format("the Content-Type needs a boundary of 1 to {} bytes", longest_boundary));
  }
  return boundary;
}

/// The fields are a copy of it.
Result<std::string_view> body_of_form(Request& request) {
  const std::string_view body = DUNLIN_TRY(read_content(request));
  DUNLIN_TRY(detail::RequestAccess::reserve_for_parsing(request, body.size()));
  return body;
}

/// From `body()`, so that middleware and its handler can both read the form.
Result<Query> read_multipart_form(Request& request) {
  const std::string boundary = DUNLIN_TRY(boundary_of(request));
  detail::WholeBody body(DUNLIN_TRY(body_of_form(request)));
  BodyReader reader = detail::RequestAccess::reader_of(body);
  Multipart parts(reader, boundary);
  const Context ctx;  // nothing waits
  Query fields;
  while (std::optional<Part> part = DUNLIN_TRY(parts.next(ctx))) {
    std::string value = DUNLIN_TRY(parts.read_all(ctx));
    fields.add(std::move(part->name), std::move(value));
  }
  return fields;
}

}  // namespace

Result<Query> read_form(Request& request) {
  DUNLIN_TRY(detail::refuse_if_forged(request));
  const std::string_view type = detail::without_parameters(request.headers().get("Content-Type").value_or(""));
  if (detail::equal_in_any_case(type, "multipart/form-data")) return read_multipart_form(request);
  if (!type.empty() && !detail::equal_in_any_case(type, "application/x-www-form-urlencoded")) {
    return fail(415, "the Content-Type must be application/x-www-form-urlencoded or multipart/form-data");
  }
  std::string_view body = DUNLIN_TRY(body_of_form(request));
  if (std::cmp_greater_equal(std::ranges::count(body, '&'), most_form_fields)) {
    return fail(413, fmt::format("the form has more than {} fields", most_form_fields));
  }
  // An encoder never writes these; an editor or `echo` does.
  if (body.starts_with("\xEF\xBB\xBF")) body.remove_prefix(3);
  while (body.ends_with('\n') || body.ends_with('\r')) body.remove_suffix(1);
  return Query(body);
}

Result<Multipart> read_multipart(Request& request, const MultipartOptions& options) {
  DUNLIN_TRY(detail::refuse_if_forged(request));
  const std::string boundary = DUNLIN_TRY(boundary_of(request));
  if (!DUNLIN_TRY(detail::is_compressed(request))) return Multipart(request.body_reader(), boundary, options);

  struct Inflated {
    explicit Inflated(std::string_view content) noexcept : body(content) {}
    detail::WholeBody body;
    BodyReader reader = detail::RequestAccess::reader_of(body);
  };
  const std::string_view content = DUNLIN_TRY(read_content(request));
  const auto inflated = std::make_shared<Inflated>(content);
  request.on_finish([inflated](const Delivery& /*delivery*/) {});  // which keeps it for as long as the request
  return Multipart(inflated->reader, boundary, options);
}

}  // namespace dunlin::http

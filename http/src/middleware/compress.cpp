#include <dunlin/http/middleware.hpp>

#include <stdexcept>

#include "content/gzip.hpp"
#include "message/media_type.hpp"

namespace dunlin::http::detail {
namespace {

bool is_compressible_type(std::string_view field) {
  const std::string type = in_lower_case(without_parameters(field));
  if (type.starts_with("text/")) return type != "text/event-stream";  // a quarter of a megabyte for each idle listener
  return type.ends_with("json") || type.ends_with("xml") || type.ends_with("/javascript") || type.ends_with("/yaml") ||
         type.ends_with("/wasm");
}

/// Whether the resource has a compressed form too. A 304 has no type to go by, and a 206 only a part of the size.
bool may_vary(const http::Response& response, std::size_t min_size) {
  const http::Headers& headers = response.headers;
  const auto forbids = [](std::string_view list) { return has_token(list, "no-transform"); };
  if (response.status == 204 || std::ranges::any_of(headers.all("Cache-Control"), forbids)) return false;
  if (response.status == 304) return true;
  if (headers.contains("Content-Encoding")) return false;

  const std::string_view type = headers.get("Content-Type").value_or("");
  if (response.status == 206) return is_compressible_type(type) || type.starts_with("multipart/byteranges");
  const std::uint64_t size = response.stream
                                 ? parse_decimal(headers.get("Content-Length").value_or("")).value_or(min_size)
                                 : response.body.size();
  return size >= min_size && is_compressible_type(type);
}

/// It checks a declared length, which the writer below can no longer do.
class GzipWriter final : public http::BodyWriter {
 public:
  GzipWriter(http::BodyWriter& out, int level) : out_(out), encoder_(level) {}

  Result<> write(const Context& ctx, std::string_view bytes) override {
    written_ += bytes.size();
    return out_.write(ctx, bytes.empty() ? "" : encoder_.encode(bytes));
  }

  Result<> set_trailers(const http::Headers& trailers) override { return out_.set_trailers(trailers); }
  Result<> send_head(const Context& ctx, const http::Headers& more) override { return out_.send_head(ctx, more); }

  Result<> finish(const Context& ctx, std::optional<std::uint64_t> length) {
    if (length && *length != written_) return fail(Errc::eof, "the body's length does not match its Content-Length");
    return out_.write(ctx, encoder_.finish({}));
  }

 private:
  http::BodyWriter& out_;
  GzipEncoder encoder_;
  std::uint64_t written_ = 0;
};

void compress(http::Response& response, int level) {
  http::Headers& headers = response.headers;
  if (response.stream) {
    const std::optional<std::uint64_t> length = parse_decimal(headers.get("Content-Length").value_or(""));
    response.stream = [plain = std::move(response.stream), level, length](const Context& ctx,
                                                                          http::BodyWriter& out) mutable -> Result<> {
      GzipWriter writer(out, level);
      DUNLIN_TRY(plain(ctx, writer));
      return writer.finish(ctx, length);
    };
  } else {
    response.body = GzipEncoder(level).finish(response.body);
  }
  headers.remove("Content-Length").remove("Accept-Ranges").add("Content-Encoding", "gzip");
  // These are other bytes, which must not be joined to a range of the plain ones.
  if (const auto etag = headers.get("ETag"); etag && !etag->starts_with("W/"))
    headers.set("ETag", fmt::format("W/{}", *etag));
}

/// A client that holds the compressed form has asked about its weak tag.
void match_cached_form(http::Response& response, const http::Headers& request) {
  const std::string weak = fmt::format("W/{}", response.headers.get("ETag").value_or(""));
  if (has_token(request.get("If-None-Match").value_or(""), weak)) response.headers.set("ETag", weak);
}

}  // namespace
}  // namespace dunlin::http::detail

namespace dunlin::http {

MiddlewareFunction gzip(const GzipOptions& options) {
  if (options.level < 1 || options.level > 9) throw std::invalid_argument("http::gzip takes a level from 1 to 9");
  return [options](Request& request, Next next) {
    Response response = next(request);
    if (!detail::may_vary(response, options.min_size)) return response;
    if (std::ranges::count(response.headers.all("Vary"), "Accept-Encoding") == 0)
      response.headers.add("Vary", "Accept-Encoding");
    if (response.status == 304) {
      detail::match_cached_form(response, request.headers());
    } else if (response.status != 206 && detail::accepts_coding(request.headers(), "gzip")) {
      detail::compress(response, options.level);
    }
    return response;
  };
}

}  // namespace dunlin::http

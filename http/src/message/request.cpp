#include <dunlin/detail/hooks.hpp>
#include <dunlin/detail/recover.hpp>
#include <dunlin/http/request.hpp>

#include <stdexcept>

#include "core/internal/tracing.hpp"
#include "message/access.hpp"
#include "message/cookie.hpp"
#include "message/failure.hpp"
#include "message/pattern.hpp"
#include "message/syntax.hpp"
#include "message/trailers.hpp"

namespace dunlin::http {
namespace {

/// Once so much has come, a body gets all the address space that it has announced, and is not copied as it grows.
constexpr std::size_t least_trusted_body = std::size_t{32} << 10;

Context in_trace_of(const detail::RequestHead& head, Context ctx) {
  if (head.trace == nullptr) return ctx;
  return ctx.with_value(detail::trace_key, *head.trace);
}

}  // namespace

Result<std::size_t> BodyReader::read(const Context& ctx, std::span<char> buffer) {
  if (buffer.empty()) return 0;
  if (unread_.empty()) unread_ = DUNLIN_TRY(source_.next(ctx));
  if (unread_.empty()) return dunlin::fail(Errc::eof);
  const std::size_t count = unread_.copy(buffer.data(), buffer.size());
  unread_.remove_prefix(count);
  return count;
}

Result<> BodyReader::keep(const Context& ctx, std::size_t count) {
  if (head_ == nullptr) return {};
  const std::uint64_t declared = head_->declared_size;
  DUNLIN_TRY(allowance_.gather(ctx, kept_ + count, {declared, declared != 0 ? declared : head_->max_body}));
  kept_ += count;
  return {};
}

Result<std::string_view> BodyReader::next(const Context& ctx) {
  return unread_.empty() ? source_.next(ctx) : std::exchange(unread_, {});
}

Request::Request(detail::RequestHead& head, detail::BodySource& body, detail::Caller& caller) noexcept
    : head_(head), caller_(caller), reader_(body, &head) {
  detail::HeadersAccess::borrow(headers_, head.header_lines, outgrown_headers_);
}

std::string_view Request::path() const {
  return decode(head_.path);
}

// Walking the pattern beside the path costs less than recording every parameter of every request.
std::string_view Request::param(std::string_view name) const {
  const auto find_in = [&](std::string_view pattern, std::string_view path) -> std::optional<std::string_view> {
    while (!pattern.empty() && !path.empty()) {
      const detail::PatternSegment segment(detail::take_segment(pattern));
      const bool is_rest = segment.kind == detail::PatternSegment::rest;
      const std::string_view raw = is_rest ? path.substr(1) : detail::take_segment(path);
      if (segment.kind == detail::PatternSegment::literal || segment.name != name) continue;

      // Joined to a folder, a value that starts with a slash would replace it.
      std::string_view value = decode(raw);
      while (is_rest && value.starts_with('/')) value.remove_prefix(1);
      return value;
    }
    return std::nullopt;
  };

  if (const auto value = scope_ != nullptr ? find_in(scope_->pattern, scope_->path) : std::nullopt) return *value;
  for (const std::string_view pattern : nested_routes_) {
    if (const auto value = find_in(pattern, head_.path)) return *value;
  }
  return find_in(route_, head_.path).value_or("");
}

std::string_view Request::decode(std::string_view raw) const {
  if (!raw.contains('%')) return raw;
  const auto known = std::ranges::find(decoded_, raw, &Decoded::raw);
  if (known != decoded_.end()) return known->text;
  decoded_.push_front({.raw = raw, .text = detail::percent_decode(raw)});
  return decoded_.front().text;
}

const Query& Request::query() const {
  if (!query_) query_.emplace(head_.query);
  return *query_;
}

const Query& Request::cookies() const {
  if (cookies_) return *cookies_;
  cookies_.emplace();
  for (const std::string_view field : headers_.all("Cookie")) detail::parse_cookies(field, *cookies_);
  return *cookies_;
}

std::optional<std::string_view> Request::bearer_token() const noexcept {
  const std::string_view field = headers_.get("Authorization").value_or("");
  const std::string_view scheme = field.substr(0, field.find_first_of(" \t"));
  const std::string_view token = detail::trim(field.substr(scheme.size()));
  if (!detail::equal_in_any_case(scheme, "Bearer") || token.empty()) return std::nullopt;
  return token;
}

Headers Request::trailers() const {
  return detail::trailers_of(reader_.source_);
}

Context Request::context() const {
  return ctx_ ? *ctx_ : in_trace_of(head_, caller_.context().with_deadline(head_.deadline));
}

void Request::allow_endless_stream() noexcept {
  head_.is_endless = true;
  head_.max_body = SIZE_MAX;
  head_.body_timeout = Duration::max();
}

Result<> Request::send_interim(int status, const Headers& headers) {
  if (status < 102 || status > 199) {
    throw std::invalid_argument(fmt::format("send_interim takes a status from 102 to 199, not {}", status));
  }
  if (head_.is_answered) return dunlin::fail(std::errc::invalid_argument, "it is too late for an interim response");
  return version() == "HTTP/1.0" ? Result<>() : caller_.inform(status, detail::fit_for_trailers(headers));
}

Result<std::string_view> Request::body() {
  if (body_) return *body_;
  while (!reader_.source_.finished()) {
    if (gathered_.size() >= least_trusted_body) {
      gathered_.reserve(std::min<std::uint64_t>(head_.declared_size, detail::Allowance::budget()));
    }
    gathered_ += std::exchange(reader_.unread_, {});
    const Context ctx = detail::RequestAccess::steady_context(*this);
    reader_.unread_ = DUNLIN_TRY(reader_.source_.next(ctx));
    DUNLIN_TRY(reader_.keep(ctx, reader_.unread_.size()));
  }
  reader_.allowance_.trim_to(reader_.kept_);
  // A body that came in one piece is used where it lies.
  if (!gathered_.empty()) reader_.unread_ = gathered_ += reader_.unread_;
  return body_.emplace(reader_.unread_);
}

}  // namespace dunlin::http

namespace dunlin::http::detail {

Context RequestAccess::steady_context(const http::Request& request) {
  const Caller& caller = request.caller_;
  return request.ctx_ ? caller.ignoring_hangup(*request.ctx_)
                      : in_trace_of(request.head_, caller.server_context().with_deadline(request.head_.deadline));
}

Context RequestAccess::stream_context(const http::Request& request) {
  return with_values(request, request.caller_.context());
}

Context RequestAccess::with_values(const http::Request& request, const Context& ending) {
  return request.ctx_ ? with_values_of(ending, *request.ctx_) : in_trace_of(request.head_, ending);
}

Result<> RequestAccess::reserve_for_parsing(http::Request& request, std::size_t count) {
  if (count > Allowance::largest_reservation()) {
    return http::fail(413, "once parsed, the body would not fit the server's memory");
  }
  return request.parsed_.reserve(steady_context(request), request.parsed_.size() + count);
}

void RequestAccess::finish(http::Request& request, const http::Delivery& delivery) {
  for (auto& fn : request.on_finish_) {
    if (const Thrown thrown = catch_thrown([&] { fn(delivery); })) {
      const Context ctx = log_context(request);
      report_panic(thrown, "an on_finish of " + describe(request), &ctx);
    }
  }
}

}  // namespace dunlin::http::detail

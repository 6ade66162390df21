#include <dunlin/http/client.hpp>

#include "client/network.hpp"
#include "client/reply_stream.hpp"
#include "core/internal/log.hpp"
#include "message/failure.hpp"
#include "message/syntax.hpp"

namespace dunlin::http {
namespace {

using detail::ReplyStream;

/// The query is left out, since it may hold secrets.
std::string subject_of(const ClientRequest& request, const Url& url) {
  return fmt::format("{} {}{}", detail::printable(request.method), url.origin(), url.path());
}

bool becomes_get(int status, std::string_view method) noexcept {
  return status == 303 ? method != "HEAD" : status <= 302 && method == "POST";
}

/// Where to go next, if anywhere. A stream cannot be sent twice.
std::optional<std::string> redirect_of(const StreamingReply& reply, const ClientRequest& request) {
  if (!detail::is_redirect(reply.status) || (request.stream && !becomes_get(reply.status, request.method)))
    return std::nullopt;
  const std::string_view location = reply.headers.get("Location").value_or("");
  return location.empty() ? std::nullopt : std::optional<std::string>(location);
}

/// Any header may hold a secret, so another origin gets only those that are known to describe the request itself.
bool may_leave_origin(std::string_view name, const ClientOptions& options) {
  constexpr auto harmless = std::to_array<std::string_view>(
      {"Accept", "Accept-Encoding", "Accept-Language", "Cache-Control", "Connection", "Content-Encoding",
       "Content-Language", "Content-Length", "Content-Type", "Expect", "Idempotency-Key", "If-Match",
       "If-Modified-Since", "If-None-Match", "If-Range", "If-Unmodified-Since", "Range", "User-Agent"});
  const auto is_it = [name](std::string_view each) { return detail::equal_in_any_case(each, name); };
  return std::ranges::any_of(harmless, is_it) || std::ranges::any_of(options.redirect_headers, is_it);
}

void adapt_to_redirect(ClientRequest& request, int status, bool same_origin, const ClientOptions& options) {
  if (becomes_get(status, request.method)) {
    request.method = "GET";
    request.body.clear();
    request.stream = nullptr;
    for (const char* name : {"Content-Type", "Content-Encoding", "Content-Language", "Content-Length", "Expect"}) {
      request.headers.remove(name);
    }
  }
  if (same_origin) return;
  Headers kept;
  for (const Field field : request.headers) {
    if (may_leave_origin(field.name, options)) kept.add(field.name, field.value);
  }
  request.headers = std::move(kept);
}

/// Leaves in `url` where the reply came from.
Result<StreamingReply> follow_redirects(const Context& ctx, const detail::Network& network, Url& url,
                                        const std::shared_ptr<ClientRequest>& request) {
  const ClientOptions& options = network.options;
  const std::size_t most = options.max_redirects;
  for (std::size_t followed = 0;; ++followed) {
    url.authorize(request->headers);
    std::optional<StreamingReply> reply =
        DUNLIN_TRY(options.transport ? options.transport(ctx, url, request) : network.exchange(ctx, url, request));
    const int status = reply->status;
    const std::optional<std::string> location = redirect_of(*reply, *request);
    if (!location || most == 0) return *std::move(reply);
    if (followed == most) return dunlin::fail(std::errc::too_many_links, fmt::format("more than {} redirects", most));
    ReplyStream::of(reply->body).discard(ctx);
    reply.reset();  // its upload uses the request
    Result<Url> next = url.resolve(*location);
    if (!next) return dunlin::fail(next.error().wrap("cannot follow the redirect"));
    adapt_to_redirect(*request, status, next->origin() == url.origin(), options);
    url = *std::move(next);
  }
}

}  // namespace

Client::Client(const ClientOptions& options) : network_(std::make_shared<detail::Network>(options)) {}

Result<Reply> Client::get(const Context& ctx, std::string_view url) const {
  return fetch(ctx, {.url = std::string(url)});
}

Result<Reply> Client::post(const Context& ctx, std::string_view url, std::string_view content_type,
                           std::string body) const {
  return fetch(ctx, {"POST", std::string(url), {{"Content-Type", content_type}}, std::move(body)});
}

Result<Reply> Client::fetch(const Context& ctx, ClientRequest request) const {
  StreamingReply reply = DUNLIN_TRY(send(ctx, std::move(request)));
  std::string body = DUNLIN_TRY(reply.body.read_all(ctx));
  return Reply{reply.status, std::move(reply.headers), std::move(body), std::move(reply.url), reply.body.trailers()};
}

Result<StreamingReply> Client::send(const Context& ctx, ClientRequest request) const {
  Url url = DUNLIN_TRY(Url::parse(request.url));
  const bool asks_for_gzip = network_->options.gzip && request.method != "HEAD" &&
                             !request.headers.contains("Accept-Encoding") && !request.headers.contains("Range");
  if (asks_for_gzip) request.headers.add("Accept-Encoding", "gzip");
  if (!request.headers.contains("User-Agent")) request.headers.add("User-Agent", "dunlin");

  const auto shared = std::make_shared<ClientRequest>(std::move(request));
  Result<StreamingReply> reply = follow_redirects(ctx, *network_, url, shared);
  if (!reply) return dunlin::fail(detail::wrap_unless_status(reply.error(), subject_of(*shared, url)));

  reply->url = url.text();
  ReplyStream& stream = ReplyStream::of(reply->body);
  stream.max_body = network_->options.max_body;
  stream.subject = subject_of(*shared, url);
  if (asks_for_gzip && detail::equal_in_any_case(reply->headers.get("Content-Encoding").value_or(""), "gzip")) {
    stream.gzip.emplace();
    reply->headers.remove("Content-Encoding").remove("Content-Length");
  }
  return reply;
}

void Client::close_idle() const {
  network_->pool.close_idle();
}

}  // namespace dunlin::http

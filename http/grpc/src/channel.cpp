#include "channel.hpp"

#include <stdexcept>

#include "reply_reader.hpp"
#include "spans.hpp"
#include "text.hpp"

namespace dunlin::grpc {
namespace {

/// A gRPC server closes the connection of a client that keeps pinging sooner than this while nothing else passes.
constexpr Duration least_quiet_ping_interval = 5min;

detail::ChannelState connect_lazily(std::string_view target, const ChannelOptions& given) {
  http::ClientOptions options = given.client;
  options.version = http::Version::http2;
  options.header_timeout = options.body_timeout = Duration::max();
  options.max_redirects = 0;
  options.gzip = false;
  options.later_ping_interval = options.later_ping_interval.value_or(least_quiet_ping_interval);

  if (constexpr std::string_view local = "unix:"; target.starts_with(local)) {
    const Result<net::Address> socket = net::Address::parse(target);
    if (!socket) throw std::invalid_argument(socket.error().wrap("grpc::Channel").message());
    options.unix_socket = target.substr(local.size());
    target = "localhost";
  }
  if (constexpr std::string_view by_name = "dns:///"; target.starts_with(by_name)) target.remove_prefix(by_name.size());
  std::string base = fmt::format("{}{}", target.contains("://") ? "" : "http://", target);
  base.erase(base.find_last_not_of("/ ") + 1);
  const Result<http::Url> url = http::Url::parse(base);
  if (!url) throw std::invalid_argument(url.error().wrap("grpc::Channel").message());
  if (base.find_first_of("?#") != std::string::npos)
    throw std::invalid_argument("grpc::Channel: the target may not have a query");
  return {std::move(base), http::Client(options), given.max_message};
}

}  // namespace

http::ClientRequest detail::ChannelState::request_for(std::string_view method, const CallOptions& options) const {
  http::ClientRequest request{
      .method = "POST",
      .url = std::string(base).append(method),
      .headers = {
          {"content-type", content_type}, {"te", "trailers"}, {"grpc-accept-encoding", "identity,deflate,gzip"}}};
  if (options.gzip) request.headers.add("grpc-encoding", "gzip");
  options.metadata.add_to(request.headers);
  return request;
}

Channel::Channel(std::string_view target, const ChannelOptions& options)
    : state_(std::make_shared<detail::ChannelState>(connect_lazily(target, options))) {
  detail::send_protobufs_log_to_ours();
}

Result<> Channel::call(const Context& ctx, std::string_view method, const Message& request, Message& reply,
                       const CallOptions& options) const {
  http::ClientRequest outgoing = state_->request_for(method, options);
  outgoing.body = DUNLIN_TRY(detail::frame_message(request, options.gzip));
  const trace::Span span = detail::begin_client_span(ctx, method);
  detail::ReplyReader reader(span, state_->client.send(span, std::move(outgoing)), state_->max_message);
  if (options.info != nullptr) reader.report_to(*options.info);
  Result<> status = reader.read_only(span, reply);
  if (span.is_recording()) detail::note_status(span, status, /*is_failure=*/true);
  return status;
}

}  // namespace dunlin::grpc

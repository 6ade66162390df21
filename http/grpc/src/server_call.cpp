#include "server_call.hpp"

#include <dunlin/net/serve.hpp>

#include "spans.hpp"
#include "status.hpp"
#include "text.hpp"

namespace dunlin::grpc::detail {
namespace {

/// The server's `body_timeout` is lifted for a stream, but a method that takes one request is owed that at once.
constexpr Duration longest_wait_for_request = 1min;

}  // namespace

// HTTP/2 has its names in lower case, and gRPC is for HTTP/2. Only Content-Type is looked for in any case.
Result<CallTerms> CallTerms::of(const http::Request& request) {
  CallTerms terms;
  std::optional<std::string_view> type;
  bool has_timeout = false;
  for (const auto [name, value] : request.headers()) {
    if (name == "content-type") type = value;
    if (!name.starts_with("grpc-")) continue;
    if (name == "grpc-encoding") terms.encoding = value;
    if (name == "grpc-accept-encoding") terms.accepts_gzip |= value.contains("gzip");
    has_timeout |= name == "grpc-timeout";
  }
  terms.accepts_gzip |= terms.encoding == "gzip";

  const std::optional<std::string> subtype =
      subtype_of(type ? *type : request.headers().get("Content-Type").value_or(""));
  if (!subtype) return http::fail(415, "this is a gRPC method, so the Content-Type must be application/grpc");
  if (!subtype->empty() && *subtype != "+proto")
    return http::fail(501, "the messages must be in protobuf's binary form");
  if (has_timeout && !request.client_deadline()) return http::fail(400, "grpc-timeout is not valid");
  return terms;
}

http::Headers CallTerms::response_headers(bool may_compress) const {
  http::Headers headers = {{"content-type", content_type}};
  if (may_compress) headers.add("grpc-encoding", "gzip");
  if (!encoding.empty()) headers.add("grpc-accept-encoding", "identity,deflate,gzip");
  return headers;
}

ServerCall::ServerCall(http::Request& request, CallTerms terms, std::size_t max_message)
    : request_(request),
      terms_(terms),
      reader_([&body = request.body_reader()](const Context& ctx,
                                              std::span<char> target) { return body.read(ctx, target); },
              {.max_message = max_message, .encoding = terms.encoding, .is_servers = true}),
      compresses_(terms.encoding == "gzip") {}

void ServerCall::stream_to(const Context& ctx, http::BodyWriter& out) {
  stream_ctx_ = ctx.with_deadline(request_.client_deadline().value_or(TimePoint::max()));
  out_ = &out;
}

const Metadata& ServerCall::metadata() {
  if (!metadata_) metadata_ = Metadata::from_headers(request_.headers());
  return *metadata_;
}

Result<bool> ServerCall::recv(const Context& ctx, Message& into) {
  DUNLIN_TRY(received_);
  DUNLIN_TRY(ctx.check());
  reader_.release();
  Result<bool> has_come = reader_.read(ctx, into);
  if (!has_come && (is_public(has_come.error()) || !ctx.done())) received_ = dunlin::fail(has_come.error());
  return has_come;
}

Result<> ServerCall::recv_only(Message& into) {
  const Context ctx = out_ != nullptr ? context().with_timeout(longest_wait_for_request) : context();
  const bool has_come = DUNLIN_TRY(recv(ctx, into));
  if (!has_come) return fail(Code::internal, "the method takes one request, and none was sent");
  const bool has_more = DUNLIN_TRY(reader_.has_more(ctx));
  if (has_more) return fail(Code::internal, "the method takes one request, and more were sent");
  return {};
}

Result<> ServerCall::send_headers() {
  if (out_ == nullptr || std::exchange(has_sent_headers_, true)) return {};
  http::Headers fields;
  headers_.add_to(fields);
  return out_->send_head(context(), fields);
}

Result<> ServerCall::send(const Message& message) {
  if (sent_) sent_ = write(message);
  return sent_;
}

Result<> ServerCall::write(const Message& message) {
  std::string frame = DUNLIN_TRY(frame_message(message, compresses_));
  if (out_ == nullptr) {
    if (!reply_.empty()) return dunlin::fail(std::errc::invalid_argument, "a unary call has only one reply");
    reply_ = std::move(frame);
    return {};
  }
  const Context ctx = context();
  DUNLIN_TRY(ctx.check());
  // With no metadata to add, the head leaves together with the message.
  if (!headers_.empty()) DUNLIN_TRY(send_headers());
  has_sent_headers_ = true;
  return out_->write(ctx, frame);
}

Result<> ServerCall::outcome(Result<> returned) const {
  if (returned) returned = received_ ? sent_ : received_;
  // A stream that was cut short must not pass for a whole one.
  if (returned && stream_ctx_) returned = stream_ctx_->check();
  if (!returned && returned.error() == Errc::canceled && stream_ctx_ &&
      draining(stream_ctx_->without_cancel()).done()) {
    return fail(Code::unavailable, "the server is shutting down");
  }
  // That another server's reply was too large, or not gRPC, says nothing of this call's request.
  if (!returned && is_local_status(returned.error()) && returned.error() != Code::unavailable) {
    return dunlin::fail(Error(std::errc::io_error, "a call failed").caused_by(returned.error()));
  }
  return returned;
}

void ServerCall::add_ending(http::Headers& fields, const Result<>& outcome) const {
  if (outcome) {
    fields.add("grpc-status", "0");
  } else {
    add_status(fields, outcome.error());
  }
  trailers_.add_to(fields);
}

// The server restates a failure's HTTP status for the client, after middleware has seen it.
Result<http::Response> ServerCall::respond(const Result<>& outcome) {
  if (trace::is_on()) note_status(context(), outcome, /*is_failure=*/false);  // the HTTP status tells that
  if (!outcome && !is_public(outcome.error())) {
    const Error& error = outcome.error();
    return dunlin::fail(is_local_status(error) ? http::fail(503).error().caused_by(error) : error);
  }
  http::Response response{.status = outcome ? 200 : http_status_for(code_of(outcome.error())),
                          .headers = terms_.response_headers(outcome && reply_.starts_with('\1'))};
  if (outcome) response.body = std::move(reply_);
  headers_.add_to(response.headers);
  add_ending(outcome || !headers_.empty() ? response.trailers : response.headers, outcome);
  return response;
}

Result<> ServerCall::end_stream(const Result<>& outcome) {
  if (trace::is_on()) note_status(context(), outcome, !outcome && http_status_for(code_of(outcome.error())) >= 500);
  if (!headers_.empty()) std::ignore = send_headers();
  http::Headers fields;
  add_ending(fields, outcome);
  DUNLIN_TRY(out_->set_trailers(fields));
  const bool is_routine =
      outcome || is_public(outcome.error()) ||
      (context().done() && (outcome.error() == Code::cancelled || outcome.error() == Code::deadline_exceeded));
  return is_routine ? Result<>() : outcome;
}

}  // namespace dunlin::grpc::detail

#include "support/http.hpp"

#include <cctype>

namespace test {

RawClient& RawClient::send(std::string_view bytes) {
  if (speaks_http2 && !http2_) http2_ = std::make_unique<Http2Translator>(ctx_, conn);
  http2_ ? http2_->send(bytes) : must(conn.write(ctx_, bytes));
  return *this;
}

std::string RawClient::read_exactly(std::size_t size) {
  std::string bytes(size, '\0');
  must(reader_.read_exact(ctx_, bytes));
  return bytes;
}

Result<Reply> RawClient::read_head() {
  if (http2_) return http2_->read_head();
  const std::string status_line = DUNLIN_TRY(reader_.read_line(ctx_));
  if (!status_line.starts_with("HTTP/1.1 ")) return fail(std::errc::bad_message, "not a status line: " + status_line);
  Reply reply;
  reply.status = std::stoi(status_line.substr(9));
  for (;;) {
    const std::string line = DUNLIN_TRY(reader_.read_line(ctx_));
    if (line.empty()) return reply;
    std::string name = line.substr(0, line.find(": "));
    for (char& c : name) c = static_cast<char>(std::tolower(c));
    reply.headers.emplace(name, line.substr(name.size() + 2));
  }
}

Result<std::string> RawClient::read_chunk() {
  if (http2_) return http2_->client.read_chunk(http2_->current());
  const std::string size = DUNLIN_TRY(reader_.read_line(ctx_));
  std::string chunk(std::stoul(size, nullptr, 16), '\0');
  DUNLIN_TRY(reader_.read_exact(ctx_, chunk));
  const std::string ending = DUNLIN_TRY(reader_.read_line(ctx_));
  if (!ending.empty()) return fail(std::errc::bad_message, "a chunk is longer than its size");
  return chunk;
}

Result<Reply> RawClient::try_read() {
  Reply reply = DUNLIN_TRY(read_head());
  if (reply.status < 200 || (!http2_ && (reply.status == 204 || reply.status == 304))) return reply;
  if (!http2_ && reply.headers.contains("content-length")) {
    reply.body.resize(std::stoul(reply.header("content-length")));
    DUNLIN_TRY(reader_.read_exact(ctx_, reply.body));
  } else if (http2_ || reply.header("transfer-encoding") == "chunked") {
    for (bool last = false; !last;) {
      const std::string chunk = DUNLIN_TRY(read_chunk());
      reply.body += chunk;
      last = chunk.empty();
    }
  } else {
    reply.body.resize(reader_.buffered());
    DUNLIN_TRY(reader_.read_exact(ctx_, reply.body));
    reply.body += DUNLIN_TRY(read_to_end(ctx_, conn));
  }
  return reply;
}

Reply RawClient::get(std::string_view target) {
  return ask(request("GET", target));
}

bool RawClient::sees_close() {
  if (http2_) return http2_->client.await_close() == NGHTTP2_NO_ERROR;
  return error_of(reader_.read_line(ctx_)) == Errc::eof && reader_.buffered() == 0;
}

std::string request(std::string_view method, std::string_view target, std::string_view headers, std::string_view body) {
  const std::string length = body.empty() ? "" : fmt::format("Content-Length: {}\r\n", body.size());
  return fmt::format("{} {} HTTP/1.1\r\nHost: test\r\n{}{}\r\n{}", method, target, headers, length, body);
}

HttpServer::HttpServer(const Context& ctx, Handler handler, const http::ServeOptions& options, std::string_view address)
    : Serving(
          ctx,
          [handler = std::move(handler), options](const Context& until, net::Listener listener) mutable {
            return http::serve(until, std::move(listener), handler, options);
          },
          address),
      ctx_(ctx) {}

Result<http::Response> describe_request(http::Request& req) {
  const std::string_view body = DUNLIN_TRY(req.body());
  return http::text(fmt::format("{} {} {}", req.method(), req.path(), body));
}

}  // namespace test

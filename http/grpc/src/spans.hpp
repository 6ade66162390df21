// What gRPC adds to traces. A server's span is that of the HTTP request.
#pragma once

#include <dunlin/core/trace.hpp>
#include <dunlin/grpc/status.hpp>

namespace dunlin::grpc::detail {

/// `method` is "/package.Service/Method".
inline trace::Span begin_client_span(const Context& ctx, std::string_view method) {
  if (method.starts_with('/')) method.remove_prefix(1);
  trace::Span span(ctx, method, {}, trace::Kind::client);
  if (const std::size_t slash = method.rfind('/'); span.is_recording()) {
    trace::set(
        span,
        {{"rpc.system", "grpc"}, {"rpc.service", method.substr(0, slash)}, {"rpc.method", method.substr(slash + 1)}});
  }
  return span;
}

inline void note_status(const Context& span, const Result<>& status, bool is_failure) {
  const Code code = status ? Code::ok : code_of(status.error());
  trace::set(span, {{"rpc.grpc.status_code", static_cast<int>(code)}});
  if (status || !is_failure) return;
  trace::fail(span, status.error());
  trace::set(span, {{"error.type", name_of(code)}});
}

}  // namespace dunlin::grpc::detail

#pragma once

#include <dunlin/core/trace.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/detail/http_namespace.hpp>
#include <dunlin/http/client_message.hpp>
#include <dunlin/http/url.hpp>

namespace dunlin::http::detail {

/// Gives `request` the trace's headers, and calls `exchange` in a span that lasts as long as the reply's body.
[[nodiscard]] Result<http::StreamingReply> exchange_in_span(
    const Context& ctx, const http::Url& url, http::ClientRequest& request,
    FunctionRef<Result<http::StreamingReply>(const Context&)> exchange);

}  // namespace dunlin::http::detail

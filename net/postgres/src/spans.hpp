#pragma once

#include <dunlin/core/trace.hpp>

#include "connection.hpp"

namespace dunlin::postgres::detail {

/// It records the SQL without its literals and comments, and no parameter.
[[nodiscard]] trace::Span begin_span(const Context& ctx, std::string_view sql);
void note_failure(const trace::Span& span, const Error& error);

/// `ctx` must be one that `traced` gave.
void note_server(const Context& ctx, const Connection& connection);

/// Calls `run` with the context of a span for `sql`.
template <class Run>
Result<> traced(const Context& ctx, std::string_view sql, Run run) {
  if (!trace::is_on()) [[likely]]
    return run(ctx);
  const trace::Span span = begin_span(ctx, sql);
  Result<> outcome = run(span);
  if (!outcome) note_failure(span, outcome.error());
  return outcome;
}

}  // namespace dunlin::postgres::detail

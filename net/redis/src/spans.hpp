#pragma once

#include <dunlin/core/trace.hpp>

#include "links.hpp"

namespace dunlin::redis::detail {

/// Calls `run` with the context of a span, which `name` names. No key or value is recorded.
template <class Name, class Run>
auto traced(const Context& ctx, const Links& links, Name name, Run run) -> decltype(run(ctx)) {
  if (!trace::is_on()) [[likely]]
    return run(ctx);
  const std::string operation(name());
  const trace::Span span(ctx, operation, {}, trace::Kind::client);
  auto outcome = run(span);
  if (!span.is_recording()) return outcome;
  const std::string_view address = links.dialer->address();
  const std::size_t colon = address.starts_with("unix:") ? address.size() : address.rfind(':');
  trace::set(
      span,
      {{"db.system.name", "redis"}, {"db.operation.name", operation}, {"server.address", address.substr(0, colon)}});
  if (colon != address.size()) trace::set(span, {{"server.port", std::strtol(&address[colon + 1], nullptr, 10)}});
  if (outcome) return outcome;
  trace::fail(span, outcome.error());
  if (const auto* said = outcome.error().template find_detail<ServerError>())
    trace::set(span, {{"db.response.status_code", said->kind}});
  return outcome;
}

}  // namespace dunlin::redis::detail

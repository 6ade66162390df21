#include <dunlin/postgres/session.hpp>

#include "spans.hpp"
#include "statements.hpp"

namespace dunlin::postgres {

using detail::Connection;

Result<std::uint64_t> Session::run_one(const Context& ctx, std::string_view sql,
                                       std::span<const detail::Parameter> parameters, detail::ReadRows read) const {
  detail::Statement statement{.sql = sql, .parameters = parameters, .read = std::move(read)};
  DUNLIN_TRY(detail::traced(ctx, sql, [&](const Context& span) { return run_statement(span, statement); }));
  return statement.count;
}

Result<> Session::run_statement(const Context& ctx, detail::Statement& statement) const {
  return with_connection(ctx, Use::brief, [&](Connection& connection) {
    note_server(ctx, connection);
    return run_statements(ctx, connection, {&statement, 1});
  });
}

Result<> Session::run_in_span(const Context& ctx, std::string_view sql, Use use, const Work& work) const {
  return detail::traced(ctx, sql, [&](const Context& span) {
    return with_connection(span, use, [&](Connection& connection) {
      note_server(span, connection);
      return work(connection);
    });
  });
}

Result<> Session::exec_script(const Context& ctx, std::string_view sql) const {
  return run_in_span(ctx, sql, Use::brief, [&](Connection& connection) {
    return connection.run_script(ctx, sql, detail::Stakes::statement);
  });
}

Result<> Session::stream(const Context& ctx, const detail::Statement& statement) const {
  return run_in_span(ctx, statement.sql, Use::streaming,
                     [&](Connection& connection) { return stream_statement(ctx, connection, statement); });
}

Result<std::vector<std::uint64_t>> Session::run(const Context& ctx, const Batch& batch) const {
  std::vector<detail::Statement> statements;
  statements.reserve(batch.size());
  for (const Batch::Entry& each : batch.entries_) statements.push_back({each.sql, each.parameters, each.read});
  DUNLIN_TRY(run_in_span(ctx, "BATCH", Use::brief,
                         [&](Connection& connection) { return run_statements(ctx, connection, statements); }));
  std::vector<std::uint64_t> counts(statements.size());
  std::ranges::transform(statements, counts.begin(), &detail::Statement::count);
  return counts;
}

}  // namespace dunlin::postgres

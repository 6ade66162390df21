#include "statements.hpp"

#include "binding.hpp"
#include "column_types.hpp"

namespace dunlin::postgres::detail {
namespace {

constexpr Duration type_lookup_timeout = 5s;

struct Run {
  Binding binding;
  Reply reply;
};

Result<> exchange_all(const Context& ctx, Connection& connection, std::span<Statement> statements,
                      std::span<Run> runs) {
  DUNLIN_TRY(connection.start(ctx, Stakes::statement));
  DUNLIN_TRY(connection.sent(ctx, PQenterPipelineMode(connection.get())));
  for (Run& each : runs) DUNLIN_TRY(each.binding.send(ctx, connection));
  DUNLIN_TRY(connection.sync(ctx));

  std::size_t index = 0;
  const auto use = [&](Reply reply) {
    const bool is_of_commit = index == runs.size();
    if (is_of_commit || runs[index].binding.take_preparation(reply.get())) return;
    if (PQresultStatus(reply.get()) == PGRES_FATAL_ERROR && runs[index].binding.is_reused()) {
      connection.statements.is_stale |= may_be_stale(reply.get());
    }
    statements[index].count = count_of(reply.get());
    if (statements[index].read) runs[index].reply = std::move(reply);
    ++index;
  };
  return connection.finish(ctx, std::ref(use));
}

Result<> attempt_statements(const Context& ctx, Connection& connection, std::span<Statement> statements) {
  DUNLIN_TRY(tidy_statements(ctx, connection));
  boost::container::small_vector<Run, 1> runs(statements.size());
  for (std::size_t i = 0; i < statements.size(); ++i) {
    DUNLIN_TRY(runs[i].binding.bind(ctx, connection, statements[i], /*may_be_kept=*/true));
  }
  DUNLIN_TRY(exchange_all(ctx, connection, statements, {runs.data(), runs.size()}));

  const bool has_committed = connection.is_idle();
  for (std::size_t i = 0; i < statements.size(); ++i) {
    const PGresult* reply = runs[i].reply.get();
    if (reply == nullptr) continue;
    const ColumnTypes types = DUNLIN_TRY(types_after_run(connection, reply, has_committed));
    DUNLIN_TRY(statements[i].read(Rows(reply, types)));
  }
  return {};
}

}  // namespace

bool may_be_stale(const PGresult* refusal) {
  const std::string_view sqlstate = diagnostic(refusal, PG_DIAG_SQLSTATE);
  const std::string_view context = diagnostic(refusal, PG_DIAG_CONTEXT);
  const bool is_about_parameter = context.contains(" $") && !context.contains('\n') && !context.contains('"');
  if (sqlstate.starts_with("22")) return is_about_parameter;
  if (!context.empty()) return false;  // it comes from inside a function
  if (sqlstate.starts_with("42")) return !diagnostic(refusal, PG_DIAG_STATEMENT_POSITION).empty();
  const std::string_view source = diagnostic(refusal, PG_DIAG_SOURCE_FUNCTION);
  return source == "RevalidateCachedQuery" || source == "FetchPreparedStatement";
}

// Not under the caller's context, whose error would say that nothing had been committed.
Result<ColumnTypes> types_after_run(Connection& connection, const PGresult* reply, bool has_committed) {
  Result<ColumnTypes> types = column_types(Context().with_timeout(type_lookup_timeout), connection, reply);
  if (types || !has_committed) return types;
  return failure(Code::outcome_unknown, fmt::format("cannot look up a column's type: {}", types.error()));
}

Result<> run_statements(const Context& ctx, Connection& connection, std::span<Statement> statements) {
  const bool was_idle = connection.is_idle();
  Result<> outcome = attempt_statements(ctx, connection, statements);
  const bool deserves_another = !outcome && was_idle && connection.is_idle() && connection.statements.is_stale;
  return deserves_another ? attempt_statements(ctx, connection, statements) : outcome;
}

// The types are looked up first, because the connection is busy once the rows have begun.
Result<> stream_statement(const Context& ctx, Connection& connection, const Statement& statement) {
  Binding binding;
  DUNLIN_TRY(binding.bind(ctx, connection, statement, /*may_be_kept=*/false));
  const Reply description = DUNLIN_TRY(binding.describe(ctx, connection));
  const ColumnTypes types = DUNLIN_TRY(column_types(ctx, connection, description.get()));
  const auto is_as_described = [&](const PGresult* reply) {
    const auto has_same_type = [&](int each) { return PQftype(reply, each) == PQftype(description.get(), each); };
    const int width = PQnfields(description.get());
    return PQnfields(reply) == width && std::ranges::all_of(std::views::iota(0, width), has_same_type);
  };

  DUNLIN_TRY(connection.start(ctx, Stakes::statement));
  DUNLIN_TRY(binding.send(ctx, connection));
  DUNLIN_TRY(connection.sent(ctx, PQsetSingleRowMode(connection.get())));
  Result<> read;
  const Result<> finished = connection.finish(ctx, [&](Reply reply) {
    const ExecStatusType kind = PQresultStatus(reply.get());
    if (!read || kind == PGRES_FATAL_ERROR) return;
    if (kind == PGRES_SINGLE_TUPLE) read = ctx.check();
    if (read && !is_as_described(reply.get())) read = mismatch("the schema changed as the statement began");
    if (read) read = statement.read(Rows(reply.get(), types));
    if (!read) connection.interrupt(read.error());
  });
  if (read) return finished;
  return give_up_result(connection, read.error(),
                        finished ? connection.is_idle() : outcome_is_unknown(finished.error()));
}

Result<> tidy_statements(const Context& ctx, Connection& connection) {
  if (!connection.statements.needs_emptying() || !connection.is_idle()) return {};
  DUNLIN_TRY(connection.run_script(ctx, "DEALLOCATE ALL", Stakes::none));
  connection.statements.clear();
  return {};
}

std::unexpected<Error> give_up_result(Connection& connection, const Error& why, bool may_have_committed) {
  if (connection.status() == PQTRANS_INTRANS) {
    std::ignore = connection.run_script(Context().with_timeout(cancel_grace),
                                        "DO $$ BEGIN RAISE 'the client gave up a result'; END $$", Stakes::none);
    if (connection.status() == PQTRANS_INTRANS) connection.close();
  }
  if (!may_have_committed) return fail(why);
  const Error doubt = failure(Code::outcome_unknown, "the statement may have run to its end").error();
  return fail(why.caused_by(why.cause() != nullptr ? doubt.caused_by(*why.cause()) : doubt));
}

}  // namespace dunlin::postgres::detail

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

/// Anything else, such as a COMMIT or a CALL, may have committed what came before it.
bool is_undone_by_later_error(PGresult* reply) {
  const std::string_view tag = PQcmdStatus(reply);
  return std::ranges::any_of(std::array{"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"},
                             [tag](const char* each) { return tag.starts_with(each); });
}

/// The server does not say where an integer that is too large came from.
Error name_large_parameter(const Error& error, const Statement& statement) {
  const auto* said = error.find_detail<ServerError>();
  if (said == nullptr || !said->context.empty()) return error;
  const int bits = said->message == "smallint out of range" ? 15 : said->message == "integer out of range" ? 31 : 0;
  for (std::size_t i = 0; bits != 0 && i < statement.parameters.size(); ++i) {
    const Parameter& each = statement.parameters[i];
    if (each.type != TypeId::int4 && each.type != TypeId::int8) continue;
    const std::int64_t high_bits = std::strtoll(each.value.c_str(), nullptr, 10) >> bits;
    if (high_bits != 0 && high_bits != -1)
      return {error, fmt::format("{}; parameter ${} is {}", error, i + 1, each.value)};
  }
  return error;
}

/// Sets `is_worth_repeating` if it has failed for a prepared statement that may be stale, and all of it has been
/// undone.
Result<> exchange_all(const Context& ctx, Connection& connection, std::span<Statement> statements, std::span<Run> runs,
                      bool& is_worth_repeating) {
  bool can_be_undone = connection.is_idle();
  DUNLIN_TRY(connection.start(ctx, Stakes::statement));
  DUNLIN_TRY(connection.sent(ctx, PQenterPipelineMode(connection.get())));
  for (Run& each : runs) DUNLIN_TRY(each.binding.send(ctx, connection));
  DUNLIN_TRY(connection.sync(ctx));

  std::size_t index = 0;
  const Statement* refused = nullptr;
  const auto use = [&](Reply reply) {
    const bool is_of_commit = index == runs.size();
    if (is_of_commit || runs[index].binding.take_preparation(reply.get())) return;
    if (PQresultStatus(reply.get()) == PGRES_FATAL_ERROR) refused = &statements[index];
    is_worth_repeating |= runs[index].binding.may_be_stale(connection, reply.get()) && can_be_undone;
    can_be_undone = can_be_undone && runs.size() > 1 && is_undone_by_later_error(reply.get());
    statements[index].count = count_of(reply.get());
    if (statements[index].read) runs[index].reply = std::move(reply);
    ++index;
  };
  const Result<> outcome = connection.finish(ctx, std::ref(use));
  return !outcome && refused != nullptr ? fail(name_large_parameter(outcome.error(), *refused)) : outcome;
}

Result<> attempt_statements(const Context& ctx, Connection& connection, std::span<Statement> statements,
                            bool& is_worth_repeating) {
  DUNLIN_TRY(tidy_statements(ctx, connection));
  boost::container::small_vector<Run, 1> runs(statements.size());
  Descriptions described;
  for (std::size_t i = 0; i < statements.size(); ++i) {
    DUNLIN_TRY(runs[i].binding.bind(ctx, connection, statements[i], /*may_be_kept=*/true, described));
  }
  DUNLIN_TRY(exchange_all(ctx, connection, statements, {runs.data(), runs.size()}, is_worth_repeating));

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

// Not under the caller's context, whose error would say that nothing had been committed.
Result<ColumnTypes> types_after_run(Connection& connection, const PGresult* reply, bool has_committed) {
  Result<ColumnTypes> types = column_types(Context().with_timeout(type_lookup_timeout), connection, reply);
  if (types || !has_committed) return types;
  return failure(Code::outcome_unknown, fmt::format("cannot look up a column's type: {}", types.error()));
}

Result<> run_statements(const Context& ctx, Connection& connection, std::span<Statement> statements) {
  bool is_worth_repeating = false;
  Result<> outcome = attempt_statements(ctx, connection, statements, is_worth_repeating);
  return is_worth_repeating && connection.is_idle()
             ? attempt_statements(ctx, connection, statements, is_worth_repeating)
             : outcome;
}

// The types are looked up first, because the connection is busy once the rows have begun.
Result<> stream_statement(const Context& ctx, Connection& connection, const Statement& statement) {
  Binding binding;
  Descriptions described;
  DUNLIN_TRY(binding.bind(ctx, connection, statement, /*may_be_kept=*/false, described));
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

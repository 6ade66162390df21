// Running statements that have parameters.
#pragma once

#include <dunlin/postgres/detail/rows.hpp>

#include "column_types.hpp"

namespace dunlin::postgres::detail {

/// Sends them all before one Sync, which outside a transaction makes them one transaction. Then it reads their rows.
[[nodiscard]] Result<> run_statements(const Context& ctx, Connection& connection, std::span<Statement> statements);

/// Reads each row as it comes.
[[nodiscard]] Result<> stream_statement(const Context& ctx, Connection& connection, const Statement& statement);

/// `column_types` for a statement that has run.
[[nodiscard]] Result<ColumnTypes> types_after_run(Connection& connection, const PGresult* reply, bool has_committed);

/// Empties the connection's StatementCache if that is due.
[[nodiscard]] Result<> tidy_statements(const Context& ctx, Connection& connection);

/// For when the caller has given up a statement's result. A cancellation may come too late, and a transaction's fate
/// must not depend on that, so this makes sure that the transaction has failed. It returns `why`.
[[nodiscard]] std::unexpected<Error> give_up_result(Connection& connection, const Error& why, bool may_have_committed);

}  // namespace dunlin::postgres::detail

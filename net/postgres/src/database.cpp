#include <dunlin/postgres/database.hpp>

#include "pipeliner.hpp"

namespace dunlin::postgres {

Result<Database> open(std::string_view connection_string, const DatabaseOptions& options) {
  detail::Target target = DUNLIN_TRY(detail::Target::parse(connection_string));
  return Database(std::make_shared<detail::Pool>(std::move(target), options));
}

Result<Database> connect(const Context& ctx, std::string_view connection_string, const DatabaseOptions& options) {
  Database database = DUNLIN_TRY(open(connection_string, options));
  DUNLIN_TRY(database.pool_->open_first(ctx));
  return database;
}

Result<> Database::with_connection(const Context& ctx, Use /*use*/, const Work& work) const {
  return pool_->lend(ctx, work);
}

Database Database::pipelined() const {
  Database sharing = *this;
  if (!pipeliner_) sharing.pipeliner_ = std::make_shared<detail::Pipeliner>(pool_);
  return sharing;
}

Result<> Database::run_statement(const Context& ctx, detail::Statement& statement) const {
  std::optional<Result<>> outcome = pipeliner_ ? pipeliner_->run(ctx, statement) : std::nullopt;
  return outcome ? *std::move(outcome) : Session::run_statement(ctx, statement);
}

Result<> Database::run_transaction(const Context& ctx, const TransactionOptions& options,
                                   const Transaction::Body& body) const {
  return run_in_span(ctx, "TRANSACTION", Use::brief, [&](detail::Connection& connection) {
    return Transaction::run_all_attempts(ctx, connection, options, body);
  });
}

}  // namespace dunlin::postgres

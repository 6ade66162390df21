#include <dunlin/core/defer.hpp>
#include <dunlin/core/go.hpp>
#include <dunlin/postgres/transaction.hpp>

#include <random>

#include "statements.hpp"

namespace dunlin::postgres {
namespace {

using detail::Stakes;

constexpr Duration longest_conflict_pause = 250ms;

std::string begin_statement(const TransactionOptions& options) {
  constexpr std::array levels = {"", " ISOLATION LEVEL READ COMMITTED", " ISOLATION LEVEL REPEATABLE READ",
                                 " ISOLATION LEVEL SERIALIZABLE"};
  return fmt::format("BEGIN{}{}", levels.at(std::to_underlying(options.isolation)),
                     options.read_only ? " READ ONLY" : "");
}

/// The caller's context may have ended. If this fails, closing the connection undoes the whole transaction.
void roll_back(detail::Connection& connection, std::string_view sql) {
  if (connection.is_idle()) return;
  if (!connection.run_script(Context().with_timeout(detail::cancel_grace), sql, Stakes::none)) connection.close();
}

/// At random, so that the transactions in a conflict do not meet again.
Duration conflict_pause(std::size_t attempts) {
  const Duration most = std::min<Duration>(1ms * (1 << std::min<std::size_t>(attempts, 10)), longest_conflict_pause);
  std::random_device random;
  return Duration(std::uniform_int_distribution<Duration::rep>(0, most.count())(random));
}

}  // namespace

Result<> Transaction::run_all_attempts(const Context& ctx, detail::Connection& connection,
                                       const TransactionOptions& options, const Body& body) {
  detail::StatementCache& statements = connection.statements;
  connection.has_copied = false;
  for (std::size_t attempts = 1;; ++attempts) {
    DUNLIN_TRY(tidy_statements(ctx, connection));
    const bool is_last = attempts >= options.attempts;
    statements.is_suspended |= is_last;
    Transaction transaction(connection);
    Result<> outcome = transaction.attempt(ctx, options, body);
    if (outcome || is_last || connection.has_copied || !connection.is_idle() || transaction.was_ended_by_sql_)
      return outcome;
    if (statements.is_stale) {
      statements.is_suspended = true;  // so that an error which only looked like staleness is returned next time
    } else if (transaction.has_conflicted_) {
      DUNLIN_TRY(sleep(ctx, conflict_pause(attempts)));
    } else {
      return outcome;
    }
  }
}

Result<> Transaction::attempt(const Context& ctx, const TransactionOptions& options, const Body& body) {
  const Defer unless_committed([this] { roll_back(connection_, "ROLLBACK"); });
  DUNLIN_TRY(connection_.run_script(ctx, begin_statement(options), Stakes::none));
  DUNLIN_TRY(body(*this));
  DUNLIN_TRY(check_health());  // the server would answer a COMMIT with a rollback, and no error
  Result<> committed = connection_.run_script(ctx, "COMMIT", Stakes::commit);
  has_conflicted_ |= !committed && committed.error() == Code::conflict;
  return committed;
}

// A nested savepoint hides an outer one of the same name.
Result<> Transaction::run_savepoint(const Context& ctx, const std::function<Result<>()>& body) const {
  DUNLIN_TRY(exec_script(ctx, "SAVEPOINT dunlin"));
  bool is_released = false;
  // The function may handle an error, so none must come from a stale statement.
  const bool was_suspended = std::exchange(connection_.statements.is_suspended, true);
  const Defer unless_released([&] {
    connection_.statements.is_suspended = was_suspended || connection_.has_copied;
    if (is_released) return;
    roll_back(connection_, "ROLLBACK TO dunlin; RELEASE dunlin");
    if (connection_.is_open()) refusal_.reset();
  });
  DUNLIN_TRY(body());
  DUNLIN_TRY(exec_script(ctx, "RELEASE dunlin"));
  is_released = true;
  return {};
}

Result<> Transaction::check_health() const {
  if (was_ended_by_sql_) {
    return fail(std::errc::invalid_argument, "a statement has ended the transaction; return from the function instead");
  }
  if (connection_.status() == PQTRANS_INTRANS) return {};
  if (refusal_) return fail(refusal_->wrap("the transaction has already failed"));
  return fail(Errc::panicked, "the transaction has failed, because an exception interrupted a statement");
}

Result<> Transaction::with_connection(const Context& ctx, Use use, const Work& work) const {
  // The goroutine that has the turn may be this one.
  if (is_streaming_) {
    return fail(std::errc::device_or_resource_busy, "a transaction cannot be used during its own for_each or COPY");
  }
  DUNLIN_TRY(turn_.lock(ctx));
  const std::scoped_lock lock(std::adopt_lock, turn_);
  DUNLIN_TRY(check_health());
  const Defer done([this] { is_streaming_ = false; });
  is_streaming_ = use == Use::streaming;
  Result<> outcome = work(connection_);
  was_ended_by_sql_ = connection_.is_idle();
  if (outcome) return check_health();
  if (connection_.status() != PQTRANS_INTRANS) refusal_ = outcome.error();
  has_conflicted_ |= outcome.error() == Code::conflict;
  return outcome;
}

}  // namespace dunlin::postgres

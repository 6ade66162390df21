#include "connection.hpp"

#include <dunlin/core/blocking.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>

namespace dunlin::postgres::detail {
namespace {

/// The server forks for each request to cancel, and most statements end sooner by themselves.
constexpr Duration cancel_delay = 1ms;
/// It ignores a request that overtakes the statement.
constexpr Duration cancel_period = 50ms;
constexpr unsigned no_send_timeout = std::numeric_limits<int>::max();
constexpr Duration greeting_timeout = 10s;
/// libpq moves all that is queued after each partial send.
constexpr std::size_t most_unflushed = std::size_t{32} << 10;

/// libpq may take only part of a TLS record, and the rest does not make the socket readable.
bool has_decrypted_bytes(PGconn* conn) {
  if (PQsslInUse(conn) == 0) return false;
  const auto* tls = static_cast<const SSL*>(PQsslStruct(conn, "OpenSSL"));
  return tls != nullptr && SSL_pending(tls) > 0;
}

/// A commit that is cancelled while it waits for a synchronous standby gives only this warning, and then succeeds.
void note_unreplicated_commit(void* flag, const PGresult* notice) {
  *static_cast<bool*>(flag) |= diagnostic(notice, PG_DIAG_SOURCE_FUNCTION) == "SyncRepWaitForLSN";
}

/// Replaces the limit on how long sent bytes may go unacknowledged, unless the connection string has set another.
void replace_send_timeout(PGconn* conn, unsigned from, unsigned to) noexcept {
  unsigned current = 0;
  socklen_t size = sizeof current;
  if (getsockopt(PQsocket(conn), IPPROTO_TCP, TCP_USER_TIMEOUT, &current, &size) != 0 || current != from) return;
  setsockopt(PQsocket(conn), IPPROTO_TCP, TCP_USER_TIMEOUT, &to, sizeof to);
}

}  // namespace

Result<Connection> Connection::open(const Context& ctx, const Target& target, std::size_t max_prepared) {
  Connection connection;
  connection.conn_ = DUNLIN_TRY(target.dial(ctx));
  PGconn* conn = connection.get();
  PQsetNoticeReceiver(conn, note_unreplicated_commit, connection.is_unreplicated_.get());
  if (PQsetnonblocking(conn, 1) != 0) return connection.lose();
  connection.socket_ = DUNLIN_TRY(net::Watch::of(PQsocket(conn)));

  // A pooler such as PgBouncer makes up a process id. It may send each transaction to another of the server's
  // processes, which has other statements prepared.
  const std::string announced = std::to_string(PQbackendPID(conn));
  const Result<> greeted = connection.run_script(
      ctx.with_timeout(greeting_timeout), "SELECT pg_backend_pid()", Stakes::none, [&](Reply pid) {
        connection.is_behind_pooler_ = PQntuples(pid.get()) != 1 || PQgetvalue(pid.get(), 0, 0) != announced;
      });
  if (!greeted) {
    DUNLIN_TRY(ctx.check());
    return failure(Code::unavailable, fmt::format("PostgreSQL did not answer a first query: {}", greeted.error()));
  }
  connection.statements = StatementCache(connection.is_behind_pooler_ ? 0 : max_prepared);
  return connection;
}

PGTransactionStatusType Connection::status() const noexcept {
  return is_in_exchange_ ? PQTRANS_ACTIVE : PQtransactionStatus(get());
}

void Connection::close() noexcept {
  // PQfinish would send whatever is queued, which may be the message that commits.
  if (is_in_exchange_) shutdown(PQsocket(get()), SHUT_RDWR);
  is_in_exchange_ = false;
  socket_ = {};
  conn_.reset();
}

Result<> Connection::start(const Context& ctx, Stakes stakes) {
  DUNLIN_TRY(ctx.check());
  if (is_in_exchange_) close();  // an exception has left the last one unfinished
  if (!is_open()) return failure(Code::unavailable, "the connection to PostgreSQL has been closed");
  began_idle_ = is_idle();
  is_in_exchange_ = true;
  cancellation_.reset();
  set_stakes(stakes);
  return {};
}

void Connection::set_stakes(Stakes stakes) noexcept {
  stakes_ = stakes == Stakes::statement && !began_idle_ ? Stakes::none : stakes;
}

Result<> Connection::sent(const Context& ctx, int outcome, std::size_t size) {
  if (outcome != 1) return lose();
  unflushed_ += size;
  if (unflushed_ <= most_unflushed) return {};
  // The kernel would also count the time for which a healthy server does not read, as when a COPY waits for a lock.
  if (!std::exchange(is_sending_much_, true)) replace_send_timeout(get(), send_timeout_ms, no_send_timeout);
  return flush(ctx);
}

Result<> Connection::sync(const Context& ctx) {
  ++syncs_due_;
  return sent(ctx, PQpipelineSync(get()));
}

// A server that is held up in sending to us reads no more until we have read.
Result<> Connection::flush(const Context& ctx) {
  unflushed_ = 0;
  while (const int unsent = PQflush(get())) {
    if (unsent < 0) return lose();
    DUNLIN_TRY(wait(ctx, /*has_unsent=*/true));
    if (PQconsumeInput(get()) == 0) return lose();
  }
  return {};
}

Result<> Connection::receive_more(const Context& ctx) {
  DUNLIN_TRY(wait(ctx, /*has_unsent=*/false));
  return PQconsumeInput(get()) != 0 ? Result<>() : lose();
}

Result<> Connection::listen(const Context& ctx) {
  DUNLIN_TRY(wait_for_socket(ctx, /*has_unsent=*/false));
  return PQconsumeInput(get()) != 0 ? Result<>() : lose();
}

Result<Reply> Connection::next_reply(const Context& ctx) {
  while (PQisBusy(get()) != 0) DUNLIN_TRY(receive_more(ctx));
  Reply reply(PQgetResult(get()));
  if (reply && PQresultStatus(reply.get()) == PGRES_FATAL_ERROR) {
    const std::string_view severity = diagnostic(reply.get(), PG_DIAG_SEVERITY_NONLOCALIZED);
    if (diagnostic(reply.get(), PG_DIAG_SQLSTATE).empty()) return lose();  // the error is libpq's own
    if (severity == "FATAL" || severity == "PANIC") return lose(error_of(reply.get()));
  }
  if (PQstatus(get()) != CONNECTION_OK) return lose();
  return reply;
}

// A statement's rows come before its commit, which may still fail. So success is known only at the very end.
Result<> Connection::finish(const Context& ctx, const std::function<void(Reply)>& use, Reply first) {
  DUNLIN_TRY(flush(ctx));
  Result<> outcome;
  for (bool follows_success = false;;) {
    Result<Reply> reply = first ? Result<Reply>(std::exchange(first, nullptr)) : next_reply(ctx);
    if (!reply) return outcome ? fail(reply.error()) : outcome;
    if (!*reply && PQpipelineStatus(get()) == PQ_PIPELINE_OFF) break;
    if (!*reply) continue;
    const ExecStatusType kind = PQresultStatus(reply->get());
    if (kind == PGRES_PIPELINE_SYNC) break;
    if (kind == PGRES_COPY_IN || kind == PGRES_COPY_OUT || kind == PGRES_COPY_BOTH) {
      close();
      return fail(std::errc::invalid_argument, "use copy_in for COPY FROM STDIN, and copy_out for COPY TO STDOUT");
    }
    if (kind == PGRES_FATAL_ERROR && outcome) outcome = judge_refusal(reply->get(), follows_success);
    follows_success = kind == PGRES_COMMAND_OK || kind == PGRES_TUPLES_OK;
    const std::string_view tag = kind == PGRES_COMMAND_OK ? PQcmdStatus(reply->get()) : "";
    has_session_state |= tag == "SET" || tag == "LISTEN";
    if (tag.starts_with("ALTER") || tag.starts_with("DROP") || tag == "DO")
      last_schema_change = std::chrono::steady_clock::now();
    if (use) use(*std::move(reply));
  }
  if (std::exchange(*is_unreplicated_, false)) {
    outcome =
        failure(Code::outcome_unknown, "the server has committed, but was cancelled before a standby confirmed it");
  }
  if (syncs_due_ == 0 || --syncs_due_ == 0) end_exchange();
  return outcome;
}

void Connection::end_exchange() {
  is_in_exchange_ = false;
  if (std::exchange(is_sending_much_, false)) replace_send_timeout(get(), no_send_timeout, send_timeout_ms);
  if (PQexitPipelineMode(get()) != 1) close();
}

Result<> Connection::judge_refusal(const PGresult* reply, bool follows_success) {
  constexpr std::string_view query_canceled = "57014";
  constexpr std::string_view read_only_transaction = "25006";
  const std::string_view sqlstate = diagnostic(reply, PG_DIAG_SQLSTATE);
  is_outdated |= sqlstate == read_only_transaction;
  if (!cancellation_ || sqlstate != query_canceled) return fail(error_of(reply));
  // Outside a pipeline the server commits, reports success, and logs the duration, where a cancellation may still land.
  const bool may_be_late = follows_success && PQpipelineStatus(get()) == PQ_PIPELINE_OFF;
  if (!may_be_late || stakes_ == Stakes::none) return fail(cancellation_->why);
  if (stakes_ == Stakes::commit) return {};
  return fail(cancellation_->why.caused_by(make_error_code(Code::outcome_unknown)));
}

Result<> Connection::run_script(const Context& ctx, std::string_view sql, Stakes stakes,
                                const std::function<void(Reply)>& use) {
  DUNLIN_TRY(check_sql(sql));
  DUNLIN_TRY(start(ctx, stakes));
  DUNLIN_TRY(sent(ctx, PQsendQuery(get(), std::string(sql).c_str())));
  return finish(ctx, use);
}

void Connection::interrupt(const Error& why) {
  if (!cancellation_) cancellation_ = {.why = why, .ask_at = now() + cancel_delay, .give_up_at = now() + cancel_grace};
}

Result<> Connection::wait(const Context& ctx, bool has_unsent) {
  if (!cancellation_) {
    const Result<> ready = wait_for_socket(ctx, has_unsent);
    if (ready) return {};
    if (!ctx.done()) return lose(ready.error());
    interrupt(ready.error());
  }
  // The first request always goes. Closing would not stop the statement, until the server had something to send.
  const Context grace = Context().with_deadline(cancellation_->give_up_at);
  while (!wait_for_socket(grace.with_deadline(cancellation_->ask_at), has_unsent)) {
    if (!ask_to_cancel(grace.done() ? Context().with_timeout(cancel_period) : grace) || grace.done()) {
      const Error why = cancellation_->why;
      const Error lost = lose(Error(why, "it did not answer a cancellation")).error();
      return fail(stakes_ == Stakes::commit ? lost : why.caused_by(lost));
    }
    cancellation_->ask_at = now() + cancel_period;
  }
  return {};
}

Result<> Connection::wait_for_socket(const Context& ctx, bool has_unsent) {
  if (has_unsent) return net::wait_readable_or_writable(ctx, PQsocket(get()));
  return has_decrypted_bytes(get()) ? Result<>() : socket_.wait_readable(ctx);
}

// It returns once the server has passed the request on, so none is left over to hit the next statement.
Result<> Connection::ask_to_cancel(const Context& ctx) {
#ifdef LIBPQ_HAS_ASYNC_CANCEL  // from libpq 17, and with the connection's TLS
  const std::shared_ptr<PGcancelConn> request(PQcancelCreate(get()), PQcancelFinish);
  const auto ask = [request] { return PQcancelBlocking(request.get()) == 1; };
#else
  const std::shared_ptr<PGcancel> request(PQgetCancel(get()), PQfreeCancel);
  const auto ask = [request] {
    std::array<char, 256> why{};
    return PQcancel(request.get(), why.data(), why.size()) == 1;
  };
#endif
  const bool is_delivered = DUNLIN_TRY(blocking(ctx, ask));
  return is_delivered ? Result<>() : fail(std::errc::connection_refused);
}

std::unexpected<Error> Connection::lose(const Error& cause) {
  close();
  has_lost_server_ = true;
  const bool is_in_doubt = stakes_ != Stakes::none;
  const std::string_view doubt = stakes_ == Stakes::commit ? ", and the transaction may or may not have committed"
                                                           : ", and the statement may or may not have taken effect";
  const Error lost(make_error_code(is_in_doubt ? Code::outcome_unknown : Code::unavailable),
                   fmt::format("the connection to PostgreSQL was lost{}: {}", is_in_doubt ? doubt : "", cause));
  const auto* said = cause.find_detail<ServerError>();
  return fail(said != nullptr ? lost.with_detail(*said) : lost);
}

std::unexpected<Error> Connection::lose() {
  return lose(Error(std::errc::connection_aborted, in_one_line(PQerrorMessage(get()))));
}

Result<> check_sql(std::string_view sql) {
  if (sql.contains('\0')) return fail(std::errc::invalid_argument, "the SQL has a NUL; it must be UTF-8 text");
  return {};
}

std::uint64_t count_of(PGresult* reply) noexcept {
  return std::strtoull(PQcmdTuples(reply), nullptr, 10);
}

std::string quoted_name(std::string_view name) {
  return '"' + boost::replace_all_copy(std::string(name), "\"", "\"\"") + '"';
}

}  // namespace dunlin::postgres::detail

#include "connection.hpp"

#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace shortener {
namespace {

constexpr Duration cancel_timeout = 2s;
constexpr Duration cancel_period = 100ms;

/// libpq gives a line to each address that it tried, and may indent advice below it.
std::string in_one_line(std::string_view message) {
  std::string joined;
  for (const auto piece : std::views::split(message, '\n')) {
    const std::string_view line(piece.begin(), piece.end());
    if (!line.empty() && !line.starts_with('\t')) joined.append(joined.empty() ? "" : "; ").append(line);
  }
  return joined;
}

/// libpq may take only part of a TLS record, and the rest does not make the socket readable.
bool has_decrypted_bytes(PGconn* conn) {
  const auto* tls = static_cast<const SSL*>(PQsslStruct(conn, "OpenSSL"));
  return tls != nullptr && SSL_pending(tls) > 0;
}

/// By SQLSTATE: a lost connection, a deadlock or a failure to serialize, and a server that is going down.
Error error_of(const PGresult* result) {
  const char* field = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const std::string_view state = field != nullptr ? field : "08";  // libpq's own errors have none
  const bool may_pass = state.starts_with("08") || state.starts_with("40") || state.starts_with("57P");
  const Error error(may_pass ? unavailable : std::errc::io_error, in_one_line(PQresultErrorMessage(result)));
  return error.with_detail(SqlState{std::string(state)});
}

}  // namespace

// The steps of a connect never wait for the server, but they do look up names and read files.
Result<> Connection::open(const Context& ctx, const std::string& conninfo) {
  const std::array<const char*, 4> keys = {"dbname", "client_encoding", "fallback_application_name", nullptr};
  const std::array<const char*, 4> values = {conninfo.c_str(), "UTF8", "shortener", nullptr};
  close();
  conn_.reset(blocking([&] { return PQconnectStartParams(keys.data(), values.data(), /*expand_dbname=*/1); }));
  if (PQstatus(conn_.get()) == CONNECTION_BAD) return broken();
  PQsetNoticeProcessor(conn_.get(), [](void*, const char*) {}, nullptr);

  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;) {
    if (step == PGRES_POLLING_FAILED) return broken();
    const int fd = PQsocket(conn_.get());  // a new one for each address that is tried
    const Result<> ready = step == PGRES_POLLING_READING ? net::wait_readable(ctx, fd) : net::wait_writable(ctx, fd);
    if (!ready) {
      close();
      return ready;
    }
    step = blocking([&] { return PQconnectPoll(conn_.get()); });
  }
  if (PQsetnonblocking(conn_.get(), 1) != 0) return broken();
  Result<net::Watch> watch = net::Watch::of(PQsocket(conn_.get()));
  if (!watch) {
    close();
    return fail(watch.error());
  }
  socket_ = *std::move(watch);
  return {};
}

Result<Rows> Connection::query(const Context& ctx, const char* sql, const Parameters& parameters) {
  if (std::ranges::any_of(parameters, [](const std::string& each) { return each.contains('\0'); })) {
    return fail(std::errc::invalid_argument, "a parameter has a NUL, at which libpq would cut it short");
  }
  if (const Result<> sent = send(ctx, sql, parameters); !sent) {
    close();  // part of the statement may have gone
    return fail(sent.error());
  }
  Result<Rows> answer = Rows(nullptr);
  if (const Result<> ended = receive(ctx, answer); !ended) {
    if (is_open() && !cancel()) close();
    return fail(ended.error());
  }
  if (!answer && answer.error() == unavailable) close();  // a server that is going down has not yet hung up
  return answer;
}

Result<> Connection::send(const Context& ctx, const char* sql, const Parameters& parameters) {
  std::vector<const char*> values(parameters.size());
  std::ranges::transform(parameters, values.begin(), [](const std::string& each) { return each.c_str(); });
  const int count = static_cast<int>(values.size());
  if (PQsendQueryParams(conn_.get(), sql, count, nullptr, values.data(), nullptr, nullptr, 0) == 0) return broken();

  // A server that is held up in sending us a notice reads no more until we have.
  while (const int unsent = PQflush(conn_.get())) {
    if (unsent < 0) return broken();
    DUNLIN_TRY(net::wait_readable_or_writable(ctx, PQsocket(conn_.get())));
    if (PQconsumeInput(conn_.get()) == 0) return broken();
  }
  return {};
}

/// Reads until the statement has ended. Its rows come before its commit, which may still fail, so the last word counts.
Result<> Connection::receive(const Context& ctx, Result<Rows>& answer) {
  for (;;) {
    while (PQisBusy(conn_.get()) != 0) {
      if (!has_decrypted_bytes(conn_.get())) DUNLIN_TRY(socket_.wait_readable(ctx));
      if (PQconsumeInput(conn_.get()) == 0) return broken();
    }
    PGresult* result = PQgetResult(conn_.get());
    if (result == nullptr) return {};
    answer = Rows(result);
    const ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) answer = fail(error_of(result));
  }
}

/// Closing the connection would not do: the server finds that out only when it has something to send. And it ignores a
/// request that overtakes the statement, so this asks until the statement has ended.
Result<> Connection::cancel() {
  const Context limit = Context().with_timeout(cancel_timeout);
  const std::shared_ptr<PGcancel> request(PQgetCancel(conn_.get()), PQfreeCancel);
  for (;;) {
    // It returns once the server has passed the request on, so none is left over to hit the next statement.
    DUNLIN_TRY(blocking(limit, [request]() -> Result<> {
      std::array<char, 256> why{};
      if (PQcancel(request.get(), why.data(), why.size()) == 0) return fail(unavailable, why.data());
      return {};
    }));
    Result<Rows> unwanted = Rows(nullptr);
    Result<> ended = receive(limit.with_timeout(cancel_period), unwanted);
    if (ended || ended.error() != Errc::deadline_exceeded) return ended;
  }
}

std::unexpected<Error> Connection::broken() {
  std::string why = in_one_line(PQerrorMessage(conn_.get()));
  close();
  return fail(unavailable, std::move(why));
}

void Connection::close() noexcept {
  socket_ = {};
  conn_.reset();
}

}  // namespace shortener

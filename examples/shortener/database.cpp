#include "database.hpp"

#include <dunlin/http/response.hpp>

namespace shortener {
namespace {

/// A server that has vanished sends no reset.
constexpr Duration attempt_timeout = 30s;

constexpr Duration first_pause = 10ms;
constexpr Duration longest_pause = 500ms;

void log_outage(const Error& error) {
  const auto* state = error.find_detail<SqlState>();
  write_log("the database is unavailable: {}{}", error, state != nullptr ? " (SQLSTATE " + state->code + ")" : "");
}

}  // namespace

Database::Database(std::string conninfo, std::size_t connections) : conninfo_(std::move(conninfo)), idle_(connections) {
  for (std::size_t i = 0; i < connections; ++i) idle_.send(Connection());
}

Result<Rows> Database::query(const Context& ctx, const char* sql, const Parameters& parameters) {
  Result<Rows> rows = attempt(ctx, sql, parameters);
  int tries = 1;
  for (Duration pause = first_pause; !rows && rows.error() == unavailable; pause = std::min(2 * pause, longest_pause)) {
    if (!down_.exchange(true)) log_outage(rows.error());
    retries_.add();
    ++tries;
    const Result<> paused = sleep(ctx, pause);
    rows = paused ? attempt(ctx, sql, parameters) : fail(paused.error());
    if (!rows && rows.error() == Errc::deadline_exceeded) return http::fail(503, "the database is unavailable");
  }
  if (rows && down_ && down_.exchange(false))
    write_log(ctx, LogLevel::info, "the database is back", {{"tries", tries}});
  return rows;
}

Result<Rows> Database::attempt(const Context& ctx, const char* sql, const Parameters& parameters) {
  Connection connection = DUNLIN_TRY(idle_.recv(ctx));
  busy_.add(1);
  const Defer give_back([&, start = now()] {
    seconds_.observe(std::chrono::duration<double>(now() - start).count());
    busy_.add(-1);
    idle_.send(std::move(connection));
  });

  const Context limit = ctx.with_timeout(attempt_timeout);
  Result<Rows> rows = connection.is_open() ? connection.query(limit, sql, parameters) : fail(unavailable);
  // After a restart every idle connection is dead, which only its next use shows. That says nothing of the server.
  if (!rows && rows.error() == unavailable && !connection.is_open()) {
    const Result<> opened = connection.open(limit, conninfo_);
    rows = opened ? connection.query(limit, sql, parameters) : fail(opened.error());
  }
  if (!rows && limit.done() && !ctx.done()) return fail(unavailable, "it does not answer");
  return rows;
}

}  // namespace shortener

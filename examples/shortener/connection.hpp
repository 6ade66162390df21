// One connection to PostgreSQL. libpq does the talking and dunlin the waiting, so a query holds no thread.
#pragma once

#include <dunlin/net.hpp>

#include <libpq-fe.h>

#include <memory>
#include <string>
#include <vector>

namespace shortener {

using namespace dunlin;

/// The code of a failure that may pass by itself.
inline constexpr std::errc unavailable = std::errc::resource_unavailable_try_again;

/// The detail of an error that the server reported, such as "23505" for a duplicate key.
struct SqlState {
  std::string code;
};

/// The values of $1, $2 and so on. They travel apart from the SQL, and so cannot become part of it.
using Parameters = std::vector<std::string>;

class Rows {
 public:
  explicit Rows(PGresult* owned) noexcept : result_(owned, PQclear) {}

  [[nodiscard]] int size() const noexcept { return PQntuples(result_.get()); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::string text(int row, int column) const { return PQgetvalue(result_.get(), row, column); }

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

/// For one goroutine at a time. It starts closed, and closes itself when it can no longer be used.
class Connection {
 public:
  [[nodiscard]] bool is_open() const noexcept { return PQstatus(conn_.get()) == CONNECTION_OK; }

  /// `conninfo` is a URL or "key=value" pairs, as psql takes them. But the context stands in for
  /// connect_timeout, so a host that is silent keeps those after it from being tried.
  [[nodiscard]] Result<> open(const Context& ctx, const std::string& conninfo);

  /// Runs one statement. If the context ends first, the statement is cancelled in the server.
  [[nodiscard]] Result<Rows> query(const Context& ctx, const char* sql, const Parameters& parameters);

 private:
  Result<> send(const Context& ctx, const char* sql, const Parameters& parameters);
  Result<> receive(const Context& ctx, Result<Rows>& answer);
  Result<> cancel();
  std::unexpected<Error> broken();
  void close() noexcept;

  std::unique_ptr<PGconn, decltype(&PQfinish)> conn_{nullptr, PQfinish};
  net::Watch socket_;  // once it is open
};

}  // namespace shortener

// A connection string, and connecting with it.
#pragma once

#include <dunlin/core/context.hpp>

#include <libpq-fe.h>

#include <memory>
#include <string>

namespace dunlin::postgres::detail {

/// How long sent bytes may go unacknowledged. Keepalives find a server that has vanished only while nothing is.
inline constexpr unsigned send_timeout_ms = 30'000;

struct Finish {
  void operator()(PGconn* conn) const noexcept { PQfinish(conn); }
};

using OwnedConn = std::unique_ptr<PGconn, Finish>;

class Target {
 public:
  /// Its errors quote no part of `text`.
  [[nodiscard]] static Result<Target> parse(std::string_view text);

  /// Parks while an extra thread connects.
  [[nodiscard]] Result<OwnedConn> dial(const Context& ctx) const;

 private:
  explicit Target(std::string text) noexcept : text_(std::move(text)) {}

  std::string text_;
};

}  // namespace dunlin::postgres::detail

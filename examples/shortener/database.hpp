// A bounded pool of connections, which rides out a restart of the server.
#pragma once

#include <atomic>

#include "connection.hpp"

namespace shortener {

/// Any goroutine may use it.
class Database {
 public:
  /// Connections are opened when they are first needed.
  Database(std::string conninfo, std::size_t connections);

  /// Parks for a connection, and runs one statement. While the database is unavailable it tries again, until the
  /// context ends; a deadline then gives a 503. An answer can be lost after its commit, so running `sql` twice must be
  /// the same as running it once.
  [[nodiscard]] Result<Rows> query(const Context& ctx, const char* sql, const Parameters& parameters = {});

 private:
  Result<Rows> attempt(const Context& ctx, const char* sql, const Parameters& parameters);

  const std::string conninfo_;
  const Chan<Connection> idle_;
  std::atomic<bool> down_{false};  // so that an outage is logged once

  const metrics::Gauge busy_ = metrics::registry().gauge("shortener_busy_connections", "Taken from the pool.");
  const metrics::Counter retries_ = metrics::registry().counter("shortener_retries_total", "Statements tried again.");
  const metrics::Histogram seconds_ = metrics::registry().histogram("shortener_query_seconds", "For each try.");
};

}  // namespace shortener

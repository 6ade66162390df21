// Opening connections, and logging in.
#pragma once

#include <dunlin/core/mutex.hpp>
#include <dunlin/redis/client.hpp>

#include "reply_reader.hpp"
#include "url.hpp"

namespace dunlin::redis::detail {

/// A connection that is ready for commands.
struct Wire {
  /// For a connection that only one goroutine uses.
  [[nodiscard]] Result<Value> read_reply(const Context& ctx);

  net::Conn conn;
  ReplyReader replies = {};
  std::string client_id = {};  // empty if the server would not say
};

/// Any goroutine may use it.
class Dialer {
 public:
  Dialer(Endpoint endpoint, ClientOptions client_options);

  [[nodiscard]] Result<Wire> dial_once(const Context& ctx) const;
  /// Tries until the server has been away for `reconnect_timeout`, which is counted for all callers together.
  [[nodiscard]] Result<Wire> dial_patiently(const Context& ctx);
  /// Adds why the server cannot be reached, if that is known.
  [[nodiscard]] Error explain(const Error& error);

  [[nodiscard]] const std::string& address() const noexcept { return endpoint_.address; }

  const ClientOptions options;

 private:
  Result<Wire> dial_and_log_in(const Context& ctx) const;
  /// Returns whether to try again.
  bool note_failure(const Error& error, TimePoint start);

  Endpoint endpoint_;
  Mutex mutex_;
  std::optional<Error> latest_failure_;  // mutex_; empty unless the server is away
  TimePoint away_since_;                 // mutex_
};

}  // namespace dunlin::redis::detail

/// @file
/// `Client`: connections to one Redis or Valkey server.
#pragma once

#include <dunlin/net/inbox.hpp>
#include <dunlin/net/tls.hpp>
#include <dunlin/redis/batch.hpp>
#include <dunlin/redis/commands.hpp>

namespace dunlin::redis::detail {
class Links;
}

namespace dunlin::redis {

/// Options for `connect` and `open`. `Duration::max()` turns a time limit off.
struct ClientOptions {
  /// The password, if the URL has none.
  std::string password = {};
  /// The settings for a `rediss://` URL, such as a private authority. The default trusts the system's authorities.
  net::TlsClient tls = {};
  /// The time limit for opening a connection.
  Duration connect_timeout = 5s;
  /// When the server goes away, calls wait this long for it to come back. After that, each call tries once to connect.
  Duration reconnect_timeout = 5s;
  /// A connection is given up if the server owes it a reply, and sends nothing for this long. Blocking commands are
  /// exempt.
  Duration reply_timeout = 10s;
  /// The most connections for transactions, and the most for scripts. Further callers wait their turn.
  std::size_t max_connections = 16;
  /// The most connections for blocking commands. Further callers wait their turn.
  std::size_t max_blocking = 1024;
};

/// A Lua script, for `Client::run`. Make it once, and keep it.
class Script {
 public:
  /// Makes a script from its source. The server sees the source only when it first needs to.
  explicit Script(std::string source);

 private:
  friend class Client;

  std::string source_;
  std::string digest_;
};

/// Sends commands to one server. Redis Cluster and Sentinel are not supported.
///
/// ```cpp
/// const redis::Client cache = DUNLIN_TRY(redis::connect(ctx, "redis://127.0.0.1:6379"));
/// DUNLIN_TRY(cache.set(ctx, "greeting", "hello", {.ttl = 1min}));
/// const std::optional<std::string> greeting = DUNLIN_TRY(cache.get(ctx, "greeting"));
/// ```
///
/// The commands of all goroutines share one connection, and those that are ready together leave in one send.
/// Transactions, scripts, blocking commands and subscriptions have connections of their own.
///
/// Every call waits for the server, and needs a goroutine. If `ctx` is cancelled, a read fails at once with the
/// context's error. Any other command that has been sent waits for up to 100 ms more, and succeeds if its reply comes.
/// So a command that fails with a context's error has not run, unless `outcome_is_unknown`. Such a command is never
/// sent twice.
///
/// A Client is a handle: its copies share the connections. Destroy the last copy before the runtime ends, because each
/// connection has a goroutine.
class Client final : public Commands {
 public:
  /// Sends the commands of `batch` together, and returns their replies. Other clients' commands may run between them.
  [[nodiscard]] Result<Replies> pipeline(const Context& ctx, const Batch& batch) const;

  /// Runs the commands of `batch` with nothing between them (`MULTI` and `EXEC`), and returns their replies. Redis has
  /// no rollback: if a command fails as it runs, the others still take effect.
  [[nodiscard]] Result<Replies> transaction(const Context& ctx, const Batch& batch) const;

  /// The function for `watch`. It reads with its first argument, and adds the commands to run to its second.
  using Plan = std::function<Result<>(const Reads&, Batch&)>;

  /// Calls `plan`, and runs its commands as a transaction unless one of `keys` has changed meanwhile (`WATCH`).
  ///
  /// If a key has changed, `watch` calls `plan` again with an empty Batch. It fails with `Code::conflict` after 50
  /// attempts. If `plan` fails, nothing runs.
  [[nodiscard]] Result<Replies> watch(const Context& ctx, const std::vector<std::string>& keys, const Plan& plan) const;

  /// Runs `script` with `keys` as its KEYS and `arguments` as its ARGV, and returns its reply as a `T`.
  template <class T = Value, class... Arguments>
  [[nodiscard]] Result<T> run(const Context& ctx, const Script& script, const std::vector<std::string>& keys,
                              const Arguments&... arguments) const {
    Value reply = DUNLIN_TRY(send(ctx, detail::encode("EVALSHA", script.digest_, keys.size(), keys, arguments...)));
    if (!lacks_script(reply)) return std::move(reply).as<T>();
    return command<T>(ctx, "EVAL", script.source_, keys.size(), keys, arguments...);
  }

  /// Subscribes to `channels`, and waits until the server confirms. `ctx` limits only that wait.
  [[nodiscard]] Result<net::Inbox> subscribe(const Context& ctx, const std::vector<std::string>& channels) const;

  /// Subscribes to every channel that matches one of `patterns`, such as `orders.*`, as `subscribe` does.
  [[nodiscard]] Result<net::Inbox> psubscribe(const Context& ctx, const std::vector<std::string>& patterns) const;

  /// Returns a bus on the channel `name`, for `http::Hub::join`. All of a server's databases share their channels.
  [[nodiscard]] net::Bus bus(std::string name) const;

  /// The type of `http::RateLimitOptions::shared`.
  using Buckets =
      std::function<Result<Duration>(const Context&, std::string_view key, double per_second, std::size_t burst)>;

  /// Returns token buckets on the server, for `http::rate_limit`. Their keys begin with `name`, and expire by
  /// themselves. Limits that have the same name share their buckets.
  [[nodiscard]] Buckets buckets(std::string name) const;

 private:
  friend Result<Client> open(std::string_view url, const ClientOptions& options);
  friend Result<Client> connect(const Context& ctx, std::string_view url, const ClientOptions& options);

  explicit Client(std::shared_ptr<detail::Links> links) noexcept : links_(std::move(links)) {}

  [[nodiscard]] Result<Value> send(const Context& ctx, std::string_view request) const override;
  [[nodiscard]] static bool lacks_script(const Value& reply) noexcept;

  std::shared_ptr<detail::Links> links_;
};

/// Makes a Client, and waits for its first connection. Fails with `Code::unavailable` if it cannot connect.
///
/// The URL is `redis://[[user]:password@]host[:port][/database]`, or the same with `rediss://` for TLS. It may also be
/// `host:port`, or `unix:///path?db=0`. A malformed URL fails with `std::errc::invalid_argument`.
[[nodiscard]] Result<Client> connect(const Context& ctx, std::string_view url, const ClientOptions& options = {});

/// Makes a Client without connecting, for a program that may start before its server does. It does not wait.
[[nodiscard]] Result<Client> open(std::string_view url, const ClientOptions& options = {});

}  // namespace dunlin::redis

#include "dialer.hpp"

#include <dunlin/core/go.hpp>
#include <dunlin/core/log.hpp>
#include <dunlin/net/dial.hpp>

#include "error.hpp"

namespace dunlin::redis::detail {
namespace {

constexpr Duration first_redial_pause = 10ms;
constexpr Duration longest_redial_pause = 250ms;

}  // namespace

Result<Value> Wire::read_reply(const Context& ctx) {
  return replies.read([&](std::span<char> room) { return conn.read(ctx, room); });
}

Dialer::Dialer(Endpoint endpoint, ClientOptions client_options)
    : options(std::move(client_options)), endpoint_(std::move(endpoint)) {
  if (endpoint_.password.empty()) endpoint_.password = options.password;
  if (endpoint_.password.empty() && endpoint_.user_may_be_password) std::swap(endpoint_.user, endpoint_.password);
}

Result<Wire> Dialer::dial_and_log_in(const Context& ctx) const {
  Result<net::Conn> conn =
      endpoint_.is_tls ? options.tls.dial(ctx, endpoint_.address) : net::dial(ctx, endpoint_.address);
  if (!conn) return fail(conn.error());
  Wire wire{*std::move(conn)};

  std::vector<std::string> required;
  if (!endpoint_.user.empty()) {
    required.push_back(encode("AUTH", endpoint_.user, endpoint_.password));
  } else if (!endpoint_.password.empty()) {
    required.push_back(encode("AUTH", endpoint_.password));
  }
  if (!endpoint_.database.empty() && endpoint_.database != "0")
    required.push_back(encode("SELECT", endpoint_.database));
  for (const std::string& request : required) {
    DUNLIN_TRY(wire.conn.write(ctx, request));
    DUNLIN_TRY(DUNLIN_TRY(wire.read_reply(ctx)).as<void>());
  }
  // PING shows a missing password, or a server that is still loading. A user may lack the right to either command.
  DUNLIN_TRY(wire.conn.write(ctx, encode("PING") + encode("CLIENT", "ID")));
  const Value pong = DUNLIN_TRY(wire.read_reply(ctx));
  if (pong.kind == Value::Kind::error && !pong.text.starts_with("NOPERM")) return refusal(pong);
  if (Value id = DUNLIN_TRY(wire.read_reply(ctx)); id.kind == Value::Kind::integer) wire.client_id = std::move(id.text);
  return wire;
}

Result<Wire> Dialer::dial_once(const Context& ctx) const {
  Result<Wire> wire = dial_and_log_in(ctx.with_timeout(options.connect_timeout));
  if (wire) return wire;
  DUNLIN_TRY(ctx.check());
  const Error error =
      failure(Code::unavailable, fmt::format("cannot connect to Redis at {}: {}", endpoint_.address, wire.error()))
          .error();
  const auto* said = wire.error().find_detail<ServerError>();
  return fail(said != nullptr ? error.with_detail(*said) : error);
}

Result<Wire> Dialer::dial_patiently(const Context& ctx) {
  for (Duration pause = first_redial_pause;; pause = std::min(2 * pause, longest_redial_pause)) {
    const TimePoint start = now();
    Result<Wire> wire = dial_once(ctx);
    if (wire) {
      const std::scoped_lock lock(mutex_);
      if (std::exchange(latest_failure_, std::nullopt)) write_log(ctx, LogLevel::info, "Redis is back");
      return wire;
    }
    if (ctx.done() || !note_failure(wire.error(), start)) return wire;
    DUNLIN_TRY(sleep(ctx, pause));
  }
}

bool Dialer::note_failure(const Error& error, TimePoint start) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(latest_failure_, error)) {
    away_since_ = start;
    write_log(Context(), LogLevel::warning, "Redis is unavailable", {{"error", error}});
  }
  return now() - away_since_ < options.reconnect_timeout;
}

Error Dialer::explain(const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (!latest_failure_ || error == Code::unavailable) return error;
  return Error(error, fmt::format("{}: {}", error, *latest_failure_)).caused_by(make_error_code(Code::unavailable));
}

}  // namespace dunlin::redis::detail

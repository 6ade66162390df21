// LISTEN, and a bus on top of it.
#include <random>

#include "hex.hpp"
#include "pool.hpp"

namespace dunlin::postgres {
namespace detail {
namespace {

constexpr std::size_t longest_channel_name = 63;  // LISTEN would cut a longer one short
constexpr Duration listener_ping_period = 10s;
constexpr Duration pooler_probe_timeout = 2s;

Result<net::Notice> next_notification(const Context& ctx, Connection& connection) {
  for (;;) {
    const std::unique_ptr<PGnotify, decltype(&PQfreemem)> got(PQnotifies(connection.get()), PQfreemem);
    if (got) return net::Notice{.channel = got->relname, .payload = got->extra};
    const Result<> heard = connection.listen(ctx.with_timeout(listener_ping_period));
    if (heard) continue;
    if (!connection.is_open() || ctx.done()) return fail(heard.error());
    DUNLIN_TRY(connection.run_script(ctx.with_timeout(listener_ping_period), "", Stakes::none));
  }
}

/// A pooler that lends a server's process for each transaction accepts a LISTEN, and then delivers nothing.
Result<> check_that_pooler_delivers(const Context& ctx, const Connector& connector, Connection& listener) {
  const std::string channel = fmt::format("dunlin_probe_{}", std::random_device()());
  Connection sender = DUNLIN_TRY(connector.open_once(ctx));
  DUNLIN_TRY(listener.run_script(ctx, "LISTEN " + channel, Stakes::none));
  DUNLIN_TRY(sender.run_script(ctx, "NOTIFY " + channel, Stakes::none));
  if (next_notification(ctx.with_timeout(pooler_probe_timeout), listener)) return {};
  DUNLIN_TRY(ctx.check());
  return fail(std::errc::not_supported,
              "notifications do not get through this pooler: connect to the server itself, "
              "or use session pooling");
}

Result<net::Inbox::Next> start_listening(const Context& ctx, const Connector& connector,
                                         const std::vector<std::string>& channels) {
  std::string sql;
  for (const std::string& channel : channels) {
    if (channel.empty() || channel.size() > longest_channel_name) {
      return fail(std::errc::invalid_argument,
                  fmt::format("a channel's name must have 1 to {} bytes", longest_channel_name));
    }
    sql += fmt::format("LISTEN {};", quoted_name(channel));
  }
  Connection opened = DUNLIN_TRY(connector.open_once(ctx));
  if (opened.is_behind_pooler()) DUNLIN_TRY(check_that_pooler_delivers(ctx, connector, opened));
  DUNLIN_TRY(opened.run_script(ctx.with_timeout(listener_ping_period), sql, Stakes::none));
  return
      [connection = std::move(opened)](const Context& until) mutable { return next_notification(until, connection); };
}

// A payload is text of under 8,000 bytes. So a message goes in hexadecimal pieces, each after the number of pieces that
// follow it. One transaction sends them all, which keeps them together and in order. The numbers also keep the server
// from dropping a piece as a repeat.
std::vector<std::string> bus_pieces(std::string_view message) {
  constexpr std::size_t piece_size = 3900;
  std::vector<std::string> pieces(message.size() / piece_size + 1);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    pieces[i] = fmt::format("{} {}", pieces.size() - 1 - i, to_hex(message.substr(i * piece_size, piece_size)));
  }
  return pieces;
}

Result<net::Notice> next_bus_message(const Context& ctx, net::Inbox::Next& next_piece) {
  for (std::string message;;) {
    net::Notice piece = DUNLIN_TRY(next_piece(ctx));
    const std::size_t space = piece.payload.find(' ');
    if (space == std::string::npos || !from_hex(std::string_view(piece.payload).substr(space + 1), message)) continue;
    if (piece.payload.starts_with("0 ")) return net::Notice{std::move(piece.channel), std::move(message)};
  }
}

}  // namespace
}  // namespace detail

Result<net::Inbox> Database::listen(const Context& ctx, const std::vector<std::string>& channels) const {
  return net::Inbox::open(ctx, [connector = pool_->connector, channels](const Context& until) {
    return detail::start_listening(until, *connector, channels);
  });
}

net::Bus Database::bus(std::string name) const {
  const auto publish = [database = *this, name](const Context& ctx, std::string_view message) -> Result<> {
    DUNLIN_TRY(database.exec(ctx, "SELECT pg_notify($1, piece) FROM unnest($2::text[]) AS piece", name,
                             detail::bus_pieces(message)));
    return {};
  };
  const auto open_one = [connector = pool_->connector,
                         name = std::move(name)](const Context& ctx) -> Result<net::Inbox::Next> {
    net::Inbox::Next pieces = DUNLIN_TRY(detail::start_listening(ctx, *connector, {name}));
    return [next = std::move(pieces)](const Context& until) mutable { return detail::next_bus_message(until, next); };
  };
  return {.publish = publish, .subscribe = [open_one](const Context& ctx) { return net::Inbox::open(ctx, open_one); }};
}

}  // namespace dunlin::postgres

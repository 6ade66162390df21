#include "links.hpp"

namespace dunlin::redis {
namespace detail {
namespace {

/// After `patience` of silence it sends a ping, and after as much again it gives up.
Result<net::Notice> next_message(const Context& ctx, Wire& wire, Duration patience) {
  const ReplyReader::More more = [&](std::span<char> room) -> Result<std::size_t> {
    Result<std::size_t> count = wire.conn.read(ctx.with_timeout(patience), room);
    if (count || count.error() != Errc::deadline_exceeded) return count;
    const Context limit = ctx.with_timeout(patience);
    DUNLIN_TRY(wire.conn.write(limit, encode("PING")));
    return wire.conn.read(limit, room);
  };
  for (;;) {
    Value reply = DUNLIN_TRY(wire.replies.read(more));
    std::vector<Value>& parts = reply.elements;
    if (parts.size() < 3 || !parts.front().text.ends_with("message")) continue;  // a confirmation, or the ping's reply
    return net::Notice{.channel = std::move(parts[parts.size() - 2].text), .payload = std::move(parts.back().text)};
  }
}

Result<net::Inbox> open_inbox(const Context& ctx, const std::shared_ptr<Dialer>& dialer, std::string request) {
  return net::Inbox::open(
      ctx, [dialer, request = std::move(request)](const Context& opening) -> Result<net::Inbox::Next> {
        const Duration patience = dialer->options.reply_timeout;
        Wire opened = DUNLIN_TRY(dialer->dial_once(opening));
        const Context limit = opening.with_timeout(patience);
        DUNLIN_TRY(opened.conn.write(limit, request));
        DUNLIN_TRY(DUNLIN_TRY(opened.read_reply(limit)).as<void>());  // the command takes all the channels, or none
        return [wire = std::move(opened), patience](const Context& until) mutable {
          return next_message(until, wire, patience);
        };
      });
}

}  // namespace
}  // namespace detail

Result<net::Inbox> Client::subscribe(const Context& ctx, const std::vector<std::string>& channels) const {
  return detail::open_inbox(ctx, links_->dialer, detail::encode("SUBSCRIBE", channels));
}

Result<net::Inbox> Client::psubscribe(const Context& ctx, const std::vector<std::string>& patterns) const {
  return detail::open_inbox(ctx, links_->dialer, detail::encode("PSUBSCRIBE", patterns));
}

net::Bus Client::bus(std::string name) const {
  // After a failover, the old primary would accept a PUBLISH and keep it to itself. It refuses a write, such as this
  // deletion of nothing, and the client then reconnects.
  const auto send_one = [client = *this, name](const Context& ctx, std::string_view message) -> Result<> {
    const std::string request = detail::encode("PUBLISH", name, message) + detail::encode("DEL", "dunlin:nothing");
    std::array<Value, 2> replies;
    DUNLIN_TRY(client.links_->exchange(ctx, detail::Route::write, request, replies));
    return replies.at(replies[1].text.starts_with("READONLY") ? 1 : 0).as<void>();
  };
  return {.publish = send_one, .subscribe = [client = *this, name = std::move(name)](const Context& ctx) {
            return client.subscribe(ctx, {name});
          }};
}

}  // namespace dunlin::redis

/// @file
/// `Inbox` and `Bus`: messages that a server such as Redis or PostgreSQL passes between programs.
#pragma once

#include <dunlin/core/chan.hpp>
#include <dunlin/core/context.hpp>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace dunlin::net {

/// One message in an Inbox, or the news that messages may have been missed.
struct Notice {
  std::string channel = {};  ///< The channel on which the message was published.
  std::string payload = {};  ///< The message.
  /// True if this is not a message. The subscription was interrupted and works again, and whatever was published
  /// meanwhile is lost. Read the current state afresh.
  bool is_gap = false;

  /// Compares every field.
  friend bool operator==(const Notice&, const Notice&) = default;
};

/// A subscription to a server, as the receiving end of a channel. `postgres::Database::listen` and
/// `redis::Client::subscribe` make one.
///
/// ```cpp
/// const net::Notice notice = DUNLIN_TRY(inbox.recv(ctx));
/// ```
///
/// If the connection fails, the Inbox subscribes again and then delivers a gap. It does the same if its buffer stays
/// full for 30 seconds, so that a server never has to keep messages for a program that has stopped reading.
///
/// An Inbox is a handle: its copies share the channel. Destroying the last copy ends the subscription.
class Inbox : public Receiver<Notice> {
 public:
  /// Waits for the next message on one connection. It fails when the connection does.
  using Next = std::move_only_function<Result<Notice>(const Context&)>;
  /// Opens a connection, and returns once the server has confirmed the subscription.
  using Subscribe = std::function<Result<Next>(const Context&)>;

  /// Makes an Inbox for a kind of server of your own. It waits for the first call of `subscribe`, and fails if that
  /// call fails. `ctx` limits only that first call.
  [[nodiscard]] static Result<Inbox> open(const Context& ctx, Subscribe subscribe);

  /// Ends the subscription, without waiting. The channel closes soon afterwards.
  void close() const { reading_->cancel(); }

 private:
  Inbox(const Receiver<Notice>& notices, const CancelContext& reading);

  std::shared_ptr<const CancelContext> reading_;
};

/// One named channel on a server, which joins the `http::Hub`s of several machines. `redis::Client::bus` and
/// `postgres::Database::bus` make one.
struct Bus {
  /// Sends a message of any bytes to every subscriber, including the sender's own. All get messages in the same order.
  std::function<Result<>(const Context&, std::string_view message)> publish;
  /// Subscribes to the channel.
  std::function<Result<Inbox>(const Context&)> subscribe;
};

}  // namespace dunlin::net

// A server's WebSockets: how one leaves HTTP, and how its handlers are run.
#include <dunlin/detail/hooks.hpp>
#include <dunlin/detail/recover.hpp>

#include <stdexcept>

#include "core/internal/hangup_watch.hpp"
#include "core/internal/log.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/upgrade.hpp"
#include "server/exchange/tenancy.hpp"
#include "websocket/handshake.hpp"
#include "websocket/reader.hpp"

namespace dunlin {
namespace http::detail::ws {
namespace {

using http::CloseStatus;

/// Runs a handler, and closes the connection if that fails. Returns whether it succeeded.
bool run_or_close(Server& server, Link& link, FunctionRef<Result<>()> handler) {
  const auto whose = [&] { return fmt::format("the handler of a WebSocket from {}", link.conn().remote_address()); };
  Result<> result;
  const Result<> survived = recover([&] { result = handler(); }, whose, &link.parent());
  if (link.parent().done()) server.cut_off = true;
  if (survived && result) return true;

  CloseStatus status{.code = CloseStatus::internal_error};
  if (survived) {
    const Error& error = result.error();
    const bool is_draining = server.local_shard().drain.done();
    // On a connection that is sound, these come from something else that the handler has used.
    const bool may_be_ending = link.is_closing() || link.context().done() || is_draining;
    const bool is_the_end =
        (may_be_ending && (error == Errc::eof || error == Errc::closed || error == Errc::canceled)) ||
        (link.is_closing() && error == link.ending().cause);
    const bool is_for_client = is_status(error);
    if (is_the_end) {
      if (link.context().done() && !is_draining) return false;  // the peer has gone, and its last frames may say why
      status.code = CloseStatus::going_away;
    } else if (is_for_client) {
      status = {http::status_of(error) < 500 ? CloseStatus::policy_violation : status.code, error.message()};
    } else if (error == Errc::deadline_exceeded) {
      count_connection_error();
      log_if_explained(error, whose);
    } else {
      log_error(whose(), error, LogLevel::error, &link.parent());
    }
  }
  link.close(std::move(status), Errc::closed);
  return false;
}

/// The same for a handler that keeps the reader from its work, or runs before there is one.
bool run_and_watch(Server& server, Link& link, FunctionRef<Result<>(const Context&)> handler) {
  const Defer idle([&] { link.drop_context(); });
  const CancelContext& ctx = link.context();
  std::optional<HangupWatch> watch;
  const auto start = [&] { watch.emplace(ConnAccess::socket(link.conn()), ctx).start(); };
  const BeforePark hook(start);
  return run_or_close(server, link, [&] { return handler(ctx); });
}

/// A base, so that the place is given up after the reader has let go of the request's values.
struct Tenant {
  Tenancy place;
};

class ServedReader : private Tenant, public Reader {
 public:
  ServedReader(std::shared_ptr<Link> shared, Handover& handover)
      : Tenant{std::move(handover.tenancy)}, Reader(std::move(shared), handover.transport.input.view()) {}

 protected:
  [[nodiscard]] const Tenancy& tenancy() const noexcept { return place; }

 private:
  [[nodiscard]] Context drain() const final { return place.drain(); }
  [[nodiscard]] Duration drain_timeout() const noexcept final { return place.server().options.drain_timeout; }
  IdleQueue* idle_queue() noexcept final { return &place.server().busy_queue(); }
};

class HandlerReader : public ServedReader {
 public:
  HandlerReader(std::shared_ptr<Link> shared, Handover& handover, http::WebSocketHandlers& handlers)
      : ServedReader(std::move(shared), handover), on_message_(std::move(handlers.on_message)) {}

 private:
  [[nodiscard]] bool is_library_code() const noexcept final { return false; }

  void deliver(http::Message message) final {
    if (!on_message_) return;
    run_and_watch(tenancy().server(), link(),
                  [&](const Context& ctx) { return on_message_(ctx, handle(), std::move(message)); });
  }

  decltype(http::WebSocketHandlers::on_message) on_message_;
};

/// A class of its own, so that a crowd with no `on_close` has no room for one.
class ReaderWithOnClose final : public HandlerReader {
 public:
  ReaderWithOnClose(std::shared_ptr<Link> shared, Handover& handover, http::WebSocketHandlers& handlers)
      : HandlerReader(std::move(shared), handover, handlers), on_close_(std::move(handlers.on_close)) {}

 private:
  void on_end() override {
    run_or_close(tenancy().server(), link(), [&]() -> Result<> {
      on_close_(link().parent(), handle(), link().ending().status);
      return {};
    });
  }

  decltype(http::WebSocketHandlers::on_close) on_close_;
};

/// It has a loop, or else handlers.
class Acceptance final : public Upgrade {
 public:
  Acceptance(const http::WebSocketLimits& limits, Agreement agreed, http::WebSocketLoop loop,
             http::WebSocketHandlers handlers)
      : limits_(limits), agreed_(std::move(agreed)), loop_(std::move(loop)), handlers_(std::move(handlers)) {}

  void take_over(Handover& handover) override {
    Transport& transport = handover.transport;
    link_ = Link::make(std::move(transport.conn()), Role::server, limits_, std::move(agreed_),
                       RequestAccess::with_values(handover.request, handover.tenancy.context()),
                       std::move(transport.output));
    transport.follow(link_->conn());
    loop_ ? run_loop(handover) : open_and_leave(handover);
  }

 private:
  void run_loop(Handover& handover) {
    Server& server = handover.tenancy.server();
    start<ServedReader>(handover);
    if (run_or_close(server, *link_, [&] { return loop_(link_->context(), Access::make(link_)); })) {
      const bool is_draining = server.local_shard().drain.done();
      link_->close({.code = is_draining ? CloseStatus::going_away : CloseStatus::normal}, Errc::closed);
    }
    loop_ = nullptr;  // its captures go while the request is still there
  }

  void open_and_leave(Handover& handover) {
    Server& server = handover.tenancy.server();
    link_->forgo_inbox();
    const auto open = [&](const Context& ctx) {
      return std::exchange(handlers_.on_open, nullptr)(ctx, Access::make(link_));
    };
    if (handlers_.on_open && !run_and_watch(server, *link_, open)) handlers_ = {};
    handlers_.on_close ? start<ReaderWithOnClose>(handover, handlers_) : start<HandlerReader>(handover, handlers_);
  }

  template <class Kind, class... Rest>
  void start(Handover& handover, Rest&... rest) {
    std::ignore = link_->flush(link_->parent(), false);  // the 101; if it fails, the reader finds the connection gone
    go_hibernating<Kind>(handover.tenancy.server().site(), link_, handover, rest...);
  }

  const http::WebSocketLimits limits_;
  Agreement agreed_;
  http::WebSocketLoop loop_;
  http::WebSocketHandlers handlers_;
  std::shared_ptr<Link> link_;
};

http::Response accept(const http::Request& request, const http::WebSocketOptions& options, http::WebSocketLoop loop,
                      http::WebSocketHandlers handlers) {
  if (const Result<> checked = check_options(options.protocols, options.limits); !checked) {
    throw std::invalid_argument(checked.error().message());
  }
  Agreement agreed;
  http::Response response = answer_handshake(request, options, agreed);
  if (response.status != 101) return response;
  Upgrade::of(response.takeover)
      .reset(new Acceptance(options.limits, std::move(agreed), std::move(loop), std::move(handlers)));
  return response;
}

}  // namespace
}  // namespace http::detail::ws

namespace http {

Response websocket(const Request& request, const WebSocketOptions& options, WebSocketLoop loop) {
  if (!loop) throw std::invalid_argument("http::websocket needs a function");
  return detail::ws::accept(request, options, std::move(loop), {});
}

Response hibernating_websocket(const Request& request, const WebSocketOptions& options, WebSocketHandlers handlers) {
  return detail::ws::accept(request, options, nullptr, std::move(handlers));
}

}  // namespace http
}  // namespace dunlin

// A Client's connections, and what a command does when its context ends or its connection is lost.
#pragma once

#include <dunlin/net/pool.hpp>

#include "link.hpp"
#include "route.hpp"

namespace dunlin::redis::detail {

/// Any goroutine may use it.
class Links {
 public:
  using Lease = net::Pool<Link>::Lease;

  Links(Endpoint endpoint, const ClientOptions& options);
  Links(const Links&) = delete;
  Links& operator=(const Links&) = delete;
  ~Links() { lifetime_.cancel(); }

  [[nodiscard]] Result<> open_first(const Context& ctx);
  /// A reply that is an error counts as a reply.
  [[nodiscard]] Result<> exchange(const Context& ctx, Route route, std::string_view request, std::span<Value> replies);
  /// A connection for one caller. Each `kind` has a limit of its own.
  [[nodiscard]] Result<Lease> borrow(const Context& ctx, Route route, std::string_view kind = {});

  const std::shared_ptr<Dialer> dialer;

 private:
  /// The goroutine that opens the shared link has this too.
  struct Shared {
    Mutex mutex;  // for the rest
    Cond opened;
    Result<std::shared_ptr<Link>> link = nullptr;  // the outcome of the latest opening
    std::uint64_t openings = 0;
    bool is_opening = false;
  };

  Result<std::shared_ptr<Link>> shared_link(const Context& ctx);
  Result<> exchange_shared(const Context& ctx, Route route, std::string_view request, std::span<Value> replies);
  Result<> exchange_blocking(const Context& ctx, std::string_view request, std::span<Value> replies);

  const std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  const net::Pool<Link> own_;
  const net::Pool<Link> blocking_;  // apart, since commands that wait for ever would leave no room for the others
  const CancelContext lifetime_ = Context().with_cancel();
};

/// For a link that the caller has chosen. It repeats nothing.
[[nodiscard]] Result<> exchange_on(const Context& ctx, const Link& link, Route route, std::string_view request,
                                   std::span<Value> replies);

}  // namespace dunlin::redis::detail

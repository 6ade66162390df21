// An issuer's keys, from its URL. The request that finds them outdated fetches them, so there is no goroutine to stop.
#pragma once

#include <dunlin/core/mutex.hpp>
#include <dunlin/http/jwt.hpp>

#include "auth/jwt_key.hpp"

namespace dunlin::http::detail {

/// Any goroutine may use it.
class KeySet {
 public:
  using Keys = std::shared_ptr<const std::vector<JwtKey>>;

  /// Panics if the URL is not a safe one.
  explicit KeySet(const http::JwtOptions& options);

  /// Fails with a 503 if it has no keys, and cannot get them.
  Result<Keys> current(const Context& ctx);
  /// For a token that none of `tried` fits. It returns those again if it is too soon to ask the issuer.
  Result<Keys> newer_than(const Context& ctx, const Keys& tried);

 private:
  struct Snapshot {
    Keys keys;
    TimePoint fetched;
  };

  Snapshot snapshot();
  /// Needs turn_.
  void fetch_if_allowed(const Context& ctx);

  const std::string url_;
  const Duration max_age_;
  const Duration min_interval_;
  const http::Client client_;

  Mutex turn_;                               // held through a fetch
  TimePoint next_fetch_ = TimePoint::min();  // turn_
  Mutex mutex_;
  Snapshot latest_;  // mutex_
};

}  // namespace dunlin::http::detail

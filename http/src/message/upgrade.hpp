#pragma once

#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

namespace dunlin::http::detail {

struct Handover;

/// The inside of a Takeover.
class Upgrade {
 public:
  using Pointer = std::unique_ptr<Upgrade, http::Takeover::Delete>;

  static Pointer& of(http::Takeover& takeover) noexcept { return takeover.upgrade_; }

  Upgrade() = default;
  Upgrade(const Upgrade&) = delete;
  Upgrade& operator=(const Upgrade&) = delete;
  virtual ~Upgrade() = default;

  /// For HTTP/1. Runs in the connection's goroutine, which ends afterwards. The connection must stay where this puts it
  /// for as long as the Upgrade lives, since the Request refers to it.
  virtual void take_over(Handover& handover) = 0;

  /// For HTTP/2, where the two bodies of one stream stand in for the connection. Empty if they cannot.
  virtual http::Stream as_stream(http::Request& /*request*/, Duration /*idle_timeout*/) { return {}; }
};

inline bool takes_over(const http::Response& response, const http::Request& request) noexcept {
  return response.takeover && (response.status == 101 || (response.status / 100 == 2 && request.method() == "CONNECT"));
}

}  // namespace dunlin::http::detail

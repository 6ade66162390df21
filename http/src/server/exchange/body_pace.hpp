#pragma once

#include <dunlin/core/time.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <cstddef>
#include <utility>

#include "core/internal/patience.hpp"

namespace dunlin::http::detail {

/// How long the server will still wait for a request's body. A timeout for each read would let a client hold a
/// goroutine with a byte now and then. One for the whole body would cut off a large upload.
class BodyPace {
 public:
  /// Comes before each wait. Renews the timeout if enough has come, and says whether that was so.
  bool renew(Duration timeout) noexcept {
    const bool has_enough = received_ >= bytes_per_timeout;
    if (!has_enough && timeout == timeout_) return false;
    received_ = 0;
    patience_ = timeout_ = timeout;
    has_forgiven_ = false;
    return has_enough;
  }

  [[nodiscard]] Duration patience() const noexcept { return patience_; }

  /// For a wait that began at `start`. A timeout that the process overslept starts again, as that of a Patience does.
  void note(std::size_t received, TimePoint start) noexcept {
    received_ += received;
    const bool forgives = overslept(later(start, patience_)) && !std::exchange(has_forgiven_, true);
    patience_ = forgives ? timeout_ : patience_ - (now() - start);
  }

 private:
  static constexpr std::size_t bytes_per_timeout = std::size_t{16} << 10;

  Duration timeout_ = {};
  Duration patience_ = {};
  std::size_t received_ = 0;
  bool has_forgiven_ = false;
};

}  // namespace dunlin::http::detail

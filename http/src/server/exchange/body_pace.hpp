#pragma once

#include <dunlin/core/time.hpp>

#include <cstddef>
#include <utility>

#include "core/internal/patience.hpp"

namespace dunlin::detail {

/// How long the server will still wait for a request's body. A timeout for each read would let a client hold a
/// goroutine with a byte now and then. One for the whole body would cut off a large upload.
class BodyPace {
 public:
  explicit BodyPace(Duration timeout) noexcept : timeout_(timeout), patience_(timeout) {}

  /// Renews the timeout if enough has come, and says whether it did.
  bool renew() noexcept {
    if (received_ < bytes_per_timeout) return false;
    received_ = 0;
    patience_ = timeout_;
    has_forgiven_ = false;
    return true;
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

  const Duration timeout_;
  Duration patience_;
  std::size_t received_ = 0;
  bool has_forgiven_ = false;
};

}  // namespace dunlin::detail

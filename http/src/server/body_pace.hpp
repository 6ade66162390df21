#pragma once

#include <dunlin/core/time.hpp>

#include <cstddef>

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
    return true;
  }

  [[nodiscard]] Duration patience() const noexcept { return patience_; }

  void note(std::size_t received, Duration waited) noexcept {
    received_ += received;
    patience_ -= waited;
  }

 private:
  static constexpr std::size_t bytes_per_timeout = std::size_t{16} << 10;

  const Duration timeout_;
  Duration patience_;
  std::size_t received_ = 0;
};

}  // namespace dunlin::detail

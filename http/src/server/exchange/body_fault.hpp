#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <atomic>
#include <optional>

namespace dunlin::http::detail {

/// Why a request's body cannot be read, if the client is to blame. Its reader sets it once, and any thread may look.
class BodyFault {
 public:
  [[nodiscard]] const Error* get() const noexcept {
    return is_set_.load(std::memory_order_acquire) ? &*error_ : nullptr;
  }

  std::unexpected<Error> set(std::unexpected<Error> fault) {
    error_ = fault.error();
    is_set_.store(true, std::memory_order_release);
    return fault;
  }

 private:
  std::optional<Error> error_;
  std::atomic<bool> is_set_{false};
};

}  // namespace dunlin::http::detail

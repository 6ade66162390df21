/// @file
/// `Takeover`: the part of a response that switches its connection to another protocol.
#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <memory>

namespace dunlin::http::detail {
class Upgrade;
}

namespace dunlin::http {

/// Holds the code that takes the connection over after a response. `upgrade`, `tunnel` and `websocket` set it for you.
/// If middleware turns the response into a refusal, that code never runs.
class Takeover {
 public:
  /// Returns true if the response takes the connection over.
  explicit operator bool() const noexcept { return upgrade_ != nullptr; }

 private:
  friend class detail::Upgrade;

  struct Delete {
    void operator()(detail::Upgrade* upgrade) const noexcept;
  };

  std::unique_ptr<detail::Upgrade, Delete> upgrade_;
};

}  // namespace dunlin::http

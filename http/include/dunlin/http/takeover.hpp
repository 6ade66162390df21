#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <memory>

namespace dunlin::http::detail {
class Upgrade;
}

namespace dunlin::http {

/// What has the connection after a response. `upgrade`, `tunnel` and `websocket` make one. If middleware turns the
/// response into a refusal, it never runs.
class Takeover {
 public:
  explicit operator bool() const noexcept { return upgrade_ != nullptr; }

 private:
  friend class detail::Upgrade;

  struct Delete {
    void operator()(detail::Upgrade* upgrade) const noexcept;
  };

  std::unique_ptr<detail::Upgrade, Delete> upgrade_;
};

}  // namespace dunlin::http

#pragma once

#include <dunlin/detail/request_parts.hpp>

#include <utility>

namespace dunlin::http::detail {

/// A body that is already in memory.
class WholeBody final : public BodySource {
 public:
  explicit WholeBody(std::string_view bytes) noexcept : bytes_(bytes) {}

  Result<std::string_view> next(const Context& /*ctx*/) override { return std::exchange(bytes_, {}); }
  [[nodiscard]] bool finished() const noexcept override { return bytes_.empty(); }

 private:
  std::string_view bytes_;
};

}  // namespace dunlin::http::detail

/// @file
/// `Secret`: a password or a key that stays out of logs.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

namespace dunlin {

/// Text that must not be shown, such as a password. It prints as `[secret]` with fmt, in JSON, and in `--help`.
class Secret {
 public:
  /// What is printed in place of the text.
  static constexpr std::string_view placeholder = "[secret]";

  /// Makes an empty secret.
  Secret() = default;
  /// Makes a secret of `text`.
  Secret(std::string text) noexcept : text_(std::move(text)) {}
  /// Makes a secret of `text`.
  Secret(const char* text) : text_(text) {}

  /// Returns the text, for the code that needs it.
  [[nodiscard]] const std::string& reveal() const noexcept { return text_; }

  /// Returns true if there is no text.
  [[nodiscard]] bool empty() const noexcept { return text_.empty(); }

 private:
  std::string text_;
};

}  // namespace dunlin

template <>
struct fmt::formatter<dunlin::Secret> : fmt::formatter<std::string_view> {
  auto format(const dunlin::Secret& /*secret*/, fmt::format_context& out) const {
    return fmt::formatter<std::string_view>::format(dunlin::Secret::placeholder, out);
  }
};

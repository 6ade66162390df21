#pragma once

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

namespace dunlin::http::detail {

/// Identifies an event among those of all hubs, processes and runs. As text, it is the id that a hub gives an event.
struct Mark {
  [[nodiscard]] std::string to_string() const { return fmt::format("{:016x}-{}", origin, count); }

  static std::optional<Mark> parse(std::string_view text) {
    Mark mark;
    const char* const end = text.data() + text.size();
    const char* const dash = std::from_chars(text.data(), text.data() + text.size(), mark.origin, 16).ptr;
    if (dash != end) std::from_chars(dash + 1, end, mark.count);
    return mark.to_string() == text ? std::optional(mark) : std::nullopt;
  }

  friend bool operator==(const Mark&, const Mark&) = default;

  std::uint64_t origin = 0;  // at random, for each hub in each process
  std::uint64_t count = 0;
};

}  // namespace dunlin::http::detail

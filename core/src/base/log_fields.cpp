// The text of an entry that has fields.
#include <algorithm>

#include "core/internal/log.hpp"

namespace dunlin {

std::string detail::as_one_word(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c < '\x7f' && c != '"' && c != '=' && c != '\\'; };
  return !text.empty() && std::ranges::all_of(text, is_plain) ? std::string(text) : fmt::format("{:?}", text);
}

void detail::log_with_fields(const Context& ctx, LogLevel level, std::string_view message,
                             std::span<const LogField> fields) {
  const bool may_pass_for_fields = message.find_first_of("=\"") != std::string_view::npos;
  std::string text =
      fmt::format("{}: {}", to_string(level), may_pass_for_fields ? fmt::format("{:?}", message) : printable(message));
  for (const LogField& field : fields) {
    const std::string value = std::visit([](const auto& each) { return fmt::format("{}", each); }, field.value);
    text += fmt::format(" {}={}", as_one_word(field.name), as_one_word(value));
  }
  log_entry({.kind = LogEntry::Kind::program,
             .text = text,
             .level = level,
             .message = message,
             .fields = fields,
             .context = &ctx});
}

}  // namespace dunlin

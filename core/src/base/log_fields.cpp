// The text of an entry that has fields.
#include <algorithm>
#include <array>

#include "core/internal/log.hpp"

namespace dunlin {
namespace {

/// Quoted if it could otherwise pass for more than one field.
std::string as_one_word(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c < '\x7f' && c != '"' && c != '=' && c != '\\'; };
  return !text.empty() && std::ranges::all_of(text, is_plain) ? std::string(text) : fmt::format("{:?}", text);
}

}  // namespace

void write_log(const Context& ctx, LogLevel level, std::string_view message, std::initializer_list<LogField> fields) {
  constexpr std::array<std::string_view, 4> level_names = {"debug", "info", "warning", "error"};
  const bool may_pass_for_fields = message.find_first_of("=\"") != std::string_view::npos;
  std::string text = fmt::format("{}: {}", level_names.at(std::to_underlying(level)),
                                 may_pass_for_fields ? fmt::format("{:?}", message) : detail::printable(message));
  for (const LogField& field : fields) {
    const std::string value = std::visit([](const auto& each) { return fmt::format("{}", each); }, field.value);
    text += fmt::format(" {}={}", as_one_word(field.name), as_one_word(value));
  }
  detail::log_entry({.kind = LogEntry::Kind::program,
                     .text = text,
                     .level = level,
                     .message = message,
                     .fields = {fields.begin(), fields.end()},
                     .context = &ctx});
}

}  // namespace dunlin

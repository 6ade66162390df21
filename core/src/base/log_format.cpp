#include "base/log_format.hpp"

#include <dunlin/core/utf8.hpp>

#include <sys/mman.h>

#include <array>
#include <chrono>
#include <cmath>

namespace dunlin {
namespace detail {
namespace {

constexpr std::array<std::string_view, 4> log_level_names = {"debug", "info", "warning", "error"};

constinit std::atomic<LogLevel> own_log_level{LogLevel::info};
constinit std::atomic<LogFormat> log_format{LogFormat::text};
constinit std::atomic<bool> has_chosen_level{false};
constinit std::atomic<bool> has_chosen_format{false};

void append_json_member(fmt::appender out, std::string_view name, std::string_view text) {
  if (text.empty()) return;
  fmt::format_to(out, ",\"{}\":", name);
  append_json_string(out, text);
}

void append_json_value(fmt::appender out, const decltype(LogField::value)& value) {
  const auto* number = std::get_if<double>(&value);
  if (const auto* text = std::get_if<std::string>(&value)) return append_json_string(out, *text);
  const bool needs_quotes = number != nullptr && !std::isfinite(*number);
  std::visit([&](const auto& each) { fmt::format_to(out, "{0}{1}{0}", needs_quotes ? "\"" : "", each); }, value);
}

/// gmtime would take a lock.
void append_log_time(fmt::appender out) {
  using namespace std::chrono;
  const auto moment = floor<milliseconds>(system_clock::now());
  const year_month_day date(floor<days>(moment));
  const hh_mm_ss time(moment - floor<days>(moment));
  fmt::format_to(out, R"("time":"{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z")", static_cast<int>(date.year()),
                 static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), time.hours().count(),
                 time.minutes().count(), time.seconds().count(), time.subseconds().count());
}

[[gnu::noinline]] void write_as_json(LogEntry entry, FunctionRef<void(const LogEntry&)> write) noexcept {
  constexpr std::size_t room_for_text = 4096;
  constexpr std::size_t longest_escape = 6;
  std::size_t fits = 0;
  for (std::size_t size = 0; fits < entry.text.size() && size < room_for_text; ++fits) {
    const char each = entry.text[fits];
    size += each >= ' ' && each <= '~' && each != '"' && each != '\\' ? 1 : longest_escape;
  }
  entry.text = entry.text.substr(0, fits);
  fmt::basic_memory_buffer<char, room_for_text + 128> json;
  append_json_entry(fmt::appender(json), entry);
  write({.kind = LogEntry::Kind::program, .text = {json.data(), json.size()}});
}

}  // namespace

constinit std::atomic<LogLevel>* least_log_level = &own_log_level;

// JSON need not escape DEL or the C1 controls, but a terminal that shows the log obeys them.
void append_json_string(fmt::appender out, std::string_view text) {
  *out++ = '"';
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    std::string_view character = text.substr(0, static_cast<std::size_t>(std::max(std::countl_one(byte), 1)));
    if (byte >= 0x80 && !is_utf8(character)) {
      character = text.substr(0, 1);
      fmt::format_to(out, "\\ufffd");
    } else if (byte < 0x20 || byte == 0x7f || (byte == 0xc2 && static_cast<unsigned char>(character.back()) < 0xa0)) {
      fmt::format_to(out, "\\u{:04x}", static_cast<unsigned char>(character.back()));
    } else {
      if (byte == '"' || byte == '\\') *out++ = '\\';
      std::ranges::for_each(character, [&out](char each) { *out++ = each; });
    }
    text.remove_prefix(character.size());
  }
  *out++ = '"';
}

Result<> configure_log(std::string_view level, std::string_view format) {
  if (!level.empty() && !has_chosen_level) {
    const Result<LogLevel> parsed = parse_log_level(level);
    if (!parsed) return fail(parsed.error().wrap("DUNLIN_LOG_LEVEL"));
    set_log_level(*parsed);
  }
  if (format.empty() || has_chosen_format) return {};
  const bool is_json = format == "json" || format == "JSON";
  if (!is_json && format != "text" && format != "TEXT") {
    return fail(std::errc::invalid_argument, fmt::format("DUNLIN_LOG_FORMAT: {:?} is not text or json", format));
  }
  set_log_format(is_json ? LogFormat::json : LogFormat::text);
  return {};
}

void share_log_level() noexcept {
  void* page = mmap(nullptr, sizeof own_log_level, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page != MAP_FAILED) least_log_level = new (page) std::atomic<LogLevel>(log_level());
}

bool logs_json() noexcept {
  return log_format.load(std::memory_order_relaxed) == LogFormat::json;
}

// The fields have an object of their own, so that none can pass for the level or an id.
void append_json_entry(fmt::appender out, const LogEntry& entry) {
  constexpr std::array kinds = {"dunlin", "access", "program"};
  fmt::format_to(out, R"({{"level":"{}","kind":"{}",)", to_string(entry.level),
                 kinds.at(std::to_underlying(entry.kind)));
  if (entry.kind == LogEntry::Kind::access) return void(fmt::format_to(out, "{}", entry.text.substr(1)));
  append_log_time(out);
  fmt::format_to(out, R"(,"message":)");
  append_json_string(out, entry.message.data() != nullptr ? entry.message : entry.text);
  append_json_member(out, "request_id", entry.request_id);
  append_json_member(out, "trace_id", entry.trace_id);
  for (const LogField& field : entry.fields) {
    fmt::format_to(out, "{}", &field == entry.fields.data() ? R"(,"fields":{)" : ",");
    append_json_string(out, field.name);
    *out++ = ':';
    append_json_value(out, field.value);
  }
  fmt::format_to(out, "{}", entry.fields.empty() ? "}" : "}}");
}

void in_log_format(const LogEntry& entry, FunctionRef<void(const LogEntry&)> write) noexcept {
  logs_json() ? write_as_json(entry, write) : write(entry);
}

}  // namespace detail

std::string_view to_string(LogLevel level) noexcept {
  return detail::log_level_names[std::to_underlying(level) % detail::log_level_names.size()];
}

Result<LogLevel> parse_log_level(std::string_view name) {
  std::string word;
  for (const char each : name) {
    if (each > ' ' && each != '"') word += each >= 'A' && each <= 'Z' ? static_cast<char>(each - 'A' + 'a') : each;
  }
  const auto* found = std::ranges::find(detail::log_level_names, word == "warn" ? "warning" : word);
  if (found != detail::log_level_names.end()) return static_cast<LogLevel>(found - detail::log_level_names.begin());
  return fail(std::errc::invalid_argument,
              fmt::format("{:?} is not debug, info, warning or error", name.substr(0, 40)));
}

void set_log_level(LogLevel least) noexcept {
  detail::has_chosen_level = true;
  *detail::least_log_level = least;
}

void set_log_format(LogFormat format) noexcept {
  detail::has_chosen_format = true;
  detail::log_format = format;
}

}  // namespace dunlin

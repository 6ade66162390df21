// Durations, sizes and paths as flags, for dunlin-demo and dunlin-load.
#pragma once

#include <dunlin/core.hpp>
#include <dunlin/core/log.hpp>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>
#include <map>
#include <optional>

namespace flag_types {

using namespace dunlin;

inline constexpr int usage_error = 2;

/// Reads "250ms" or "8MiB" as a number of the smallest unit.
inline double parse_quantity(const std::string& flag, std::string_view text,
                             const std::map<std::string_view, double>& units, std::string_view example) {
  constexpr double largest = 9e18;
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const auto unit = units.find({end, text.end()});
  if (error != std::errc() || unit == units.end() || !(number >= 0 && number * unit->second < largest)) {
    throw CLI::ValidationError(flag, fmt::format("\"{}\" is not {}", text, example));
  }
  return number * unit->second;
}

/// In decimal: CLI11 would read "010" as eight.
template <std::integral T>
CLI::Option* add_count(CLI::App& app, const std::string& flag, T& value, std::pair<T, T> range,
                       const std::string& help) {
  const auto parse = [flag, &value, range](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc() && end == text.data() + text.size() && value >= range.first && value <= range.second)
      return;
    throw CLI::ValidationError(flag,
                               fmt::format("{:?} is not a number from {} to {}", text, range.first, range.second));
  };
  CLI::Option* option = app.add_option_function<std::string>(flag, parse, help)->type_name("N");
  return value != 0 ? option->default_str(std::to_string(value)) : option;
}

inline void add_duration(CLI::App& app, const std::string& flag, Duration& value, Duration least,
                         const std::string& help) {
  const auto parse = [flag, &value, least](const std::string& text) {
    value = Duration(static_cast<Duration::rep>(
        parse_quantity(flag, text, {{"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}},
                       "a duration such as 250ms, 5s or 2m")));
    if (value < least) throw CLI::ValidationError(flag, "it must be above zero");
  };
  app.add_option_function<std::string>(flag, parse, help)
      ->type_name("DURATION")
      ->default_str(fmt::format("{}s", value / 1s));
}

inline void add_size(CLI::App& app, const std::string& flag, std::size_t& value, const std::string& help) {
  const auto parse = [flag, &value](const std::string& text) {
    value = static_cast<std::size_t>(parse_quantity(
        flag, text, {{"", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}}, "a size such as 65536 or 8MiB"));
  };
  app.add_option_function<std::string>(flag, parse, help)->type_name("BYTES")->default_str(std::to_string(value));
}

inline CLI::Option* add_path(CLI::App& app, const std::string& flag, file::Path& value, const std::string& kind,
                             const std::string& help) {
  const auto parse = [flag, &value](const std::string& text) {
    if (text.empty()) throw CLI::ValidationError(flag, "the path is empty");
    value = text;
  };
  return app.add_option_function<std::string>(flag, parse, help)->type_name(kind);
}

/// If `error` is about a value from the environment, says which variable has it.
inline std::string origin_of(const CLI::App& app, std::string_view error) {
  for (const CLI::Option* option : app.get_options()) {
    const char* value = std::getenv(option->get_envname().c_str());  // NOLINT(concurrency-mt-unsafe): one thread
    if (value != nullptr && error.contains(option->get_name()) &&
        option->results() == CLI::results_t{CLI::detail::trim_copy(value)}) {
      return fmt::format(" (from {})", option->get_envname());
    }
  }
  return "";
}

/// Nothing; or, once help or an error has been printed, the exit status.
inline std::optional<int> parse(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    dunlin::write_log("{}: {}{}", app.get_name(), error.what(), origin_of(app, error.what()));
    return usage_error;
  }
  return std::nullopt;
}

}  // namespace flag_types

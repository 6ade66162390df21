// The sink that docs/logging.md shows.
#include <dunlin/core.hpp>

#include <spdlog/spdlog.h>

#include <array>

using namespace dunlin;

int main() {
  // [sink]
  spdlog::set_level(spdlog::level::debug);  // dunlin's level decides
  set_log_sink([](const LogEntry& entry) {
    constexpr std::array levels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
    spdlog::log(levels.at(std::to_underlying(entry.level)), "{}", entry.text);
  });
  // [/sink]
  return run([](const Context& ctx) {
    DUNLIN_LOG(ctx, debug, "looked up", {"key", "tea"});
    DUNLIN_LOG(ctx, warning, "low on {}", {"left", 2});
  });
}

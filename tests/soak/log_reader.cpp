#include "soak/log_reader.hpp"

#include <dunlin/http/json.hpp>

#include <fcntl.h>

namespace soak {

using namespace dunlin;

LogReader::LogReader() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe2");
  writing_end_ = detail::UniqueFd(ends[1]);
  thread_ = std::jthread(&LogReader::read, this, fdopen(ends[0], "r"));
}

void LogReader::read(std::FILE* lines) {
  std::vector<char> line(std::size_t{64} << 10);
  while (std::fgets(line.data(), static_cast<int>(line.size()), lines) != nullptr) {
    check(line.data());
    is_paused.wait(true);
  }
  std::ignore = std::fclose(lines);
}

void LogReader::check(const std::string& line) {
  constexpr std::array provoked = {"on purpose",       "has blocked its thread", "Resource temporarily unavailable",
                                   "no address space", "memory budget",          "restarting: "};
  const std::string_view handover = "dunlin: process ";
  if (line.starts_with('{')) {
    EXPECT_OK(http::parse_json<boost::json::value>(line)) << line;
  } else if (line.contains("Too many open files")) {
    ++lacks_of_descriptors;
  } else if (line.contains("log entries that stderr could not take")) {
    ++reports_of_drops;
  } else if (line.starts_with(handover) && line.contains("is ready")) {
    successor = std::stoi(line.substr(handover.size()));
  } else if (!line.starts_with("    ")) {  // which would be a frame
    EXPECT_TRUE(std::ranges::any_of(provoked, [&](const char* text) { return line.contains(text); })) << line;
  }
}

}  // namespace soak

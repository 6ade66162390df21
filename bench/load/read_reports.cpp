#include <fmt/format.h>

#include <boost/json/stream_parser.hpp>
#include <fstream>
#include <iostream>

#include "merge.hpp"

namespace load_tester {
namespace {

/// Whether a line, from its first brace, is a report or the start of one; and not some other JSON of a log's.
bool begins_report(std::string_view text) noexcept {
  const bool is_lone_brace = text.find_first_not_of(" \t\r", 1) == std::string_view::npos;
  return is_lone_brace || text.starts_with(R"({"method":)") || text.contains(R"("latency_ms")");
}

/// A report that has been reformatted goes on over many lines.
Result<Report> read_report(std::istream& input, std::string_view first_line, std::size_t& line_number) {
  std::string text(first_line);
  boost::json::stream_parser parser;
  boost::system::error_code error;
  parser.write_some(text, error);
  for (std::string line; !error && !parser.done() && std::getline(input, line); ++line_number) {
    parser.write_some(line, error);
    text += "\n" + line;
  }
  return from_json(text);
}

Result<> read_from(std::istream& input, std::vector<Report>& reports) {
  const std::size_t before = reports.size();
  std::size_t line_number = 1;
  for (std::string line; std::getline(input, line); ++line_number) {
    const std::size_t start = line.find('{');  // past whatever a log has put before it
    // A tester that could not run must not vanish from the sum.
    if (line.substr(0, start).contains("dunlin-load: ")) {
      return fail(std::errc::bad_message, fmt::format("a tester failed, at line {}: {:?}", line_number, line));
    }
    if (start == std::string::npos || !begins_report(std::string_view(line).substr(start))) continue;
    const std::string place = fmt::format("the report at line {}", line_number);
    Result<Report> report = read_report(input, std::string_view(line).substr(start), line_number);
    if (!report) return fail(report.error().wrap(place));
    reports.push_back(*std::move(report));
  }
  if (!input.eof()) return fail(Error(static_cast<std::errc>(errno)));
  if (reports.size() == before) return fail(Errc::empty, "it has no report; run dunlin-load with --json");
  return {};
}

}  // namespace

Result<std::vector<Report>> read_reports(std::span<const std::string> paths) {
  std::vector<Report> reports;
  for (const std::string& path : paths) {
    std::ifstream file;
    if (path != "-") file.open(path);
    const Result<> read = read_from(path == "-" ? std::cin : file, reports);
    if (!read) return fail(read.error().wrap(path == "-" ? "standard input" : path));
  }
  return reports;
}

}  // namespace load_tester

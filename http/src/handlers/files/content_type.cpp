#include <dunlin/http/files.hpp>

#include <array>
#include <fstream>
#include <sstream>
#include <unordered_map>

#include "message/syntax.hpp"

namespace dunlin::http {
namespace {

struct FileType {
  std::string_view extension;
  std::string_view content_type;
};

// These come before the system's table, which differs between machines, and is missing from most containers.
constexpr auto file_types = std::to_array<FileType>({
    {"html", "text/html; charset=utf-8"},
    {"css", "text/css; charset=utf-8"},
    {"js", "text/javascript; charset=utf-8"},
    {"mjs", "text/javascript; charset=utf-8"},
    {"htm", "text/html; charset=utf-8"},
    {"txt", "text/plain; charset=utf-8"},
    {"md", "text/markdown; charset=utf-8"},
    {"csv", "text/csv; charset=utf-8"},
    {"ics", "text/calendar; charset=utf-8"},
    {"vtt", "text/vtt; charset=utf-8"},
    {"json", "application/json"},
    {"map", "application/json"},
    {"webmanifest", "application/manifest+json"},
    {"xml", "application/xml"},
    {"xhtml", "application/xhtml+xml"},
    {"atom", "application/atom+xml"},
    {"rss", "application/rss+xml"},
    {"yaml", "application/yaml"},
    {"yml", "application/yaml"},
    {"wasm", "application/wasm"},
    {"pdf", "application/pdf"},
    {"zip", "application/zip"},
    {"gz", "application/gzip"},
    {"tar", "application/x-tar"},
    {"png", "image/png"},
    {"jpg", "image/jpeg"},
    {"jpeg", "image/jpeg"},
    {"gif", "image/gif"},
    {"svg", "image/svg+xml"},
    {"webp", "image/webp"},
    {"avif", "image/avif"},
    {"ico", "image/vnd.microsoft.icon"},
    {"woff2", "font/woff2"},
    {"woff", "font/woff"},
    {"ttf", "font/ttf"},
    {"otf", "font/otf"},
    {"mp3", "audio/mpeg"},
    {"m4a", "audio/mp4"},
    {"ogg", "audio/ogg"},
    {"wav", "audio/wav"},
    {"flac", "audio/flac"},
    {"mp4", "video/mp4"},
    {"mov", "video/quicktime"},
    {"webm", "video/webm"},
    {"ts", "video/mp2t"},
    {"svgz", "application/gzip"},
    {"m3u8", "application/vnd.apple.mpegurl"},
});

/// Each line has a type, and then its extensions. The first line that has an extension counts.
std::unordered_map<std::string, std::string> read_system_types() {
  std::unordered_map<std::string, std::string> types;
  std::ifstream table("/etc/mime.types");
  for (std::string line; std::getline(table, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    std::string type;
    words >> type;
    if (type.starts_with("text/")) type += "; charset=utf-8";
    for (std::string extension; words >> extension;) types.emplace(detail::in_lower_case(extension), type);
  }
  return types;
}

}  // namespace

std::string_view content_type_of(std::string_view name) noexcept {
  const std::string_view extension = name.contains('.') ? name.substr(name.rfind('.') + 1) : "";
  const char initial = extension.empty() ? '\0' : detail::to_lower(extension.front());
  for (const FileType& type : file_types) {
    if (type.extension.front() == initial && detail::equal_in_any_case(type.extension, extension))
      return type.content_type;
  }
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): once, and small
  static const auto* const of_system = new auto(read_system_types());  // threads may outlive static objects
  const auto found = of_system->find(detail::in_lower_case(extension));
  return found != of_system->end() ? std::string_view(found->second) : "application/octet-stream";
}

}  // namespace dunlin::http

#include <dunlin/detail/log.hpp>
#include <dunlin/detail/utf8.hpp>
#include <dunlin/http/middleware.hpp>

#include <fmt/chrono.h>

#include "message/syntax.hpp"

namespace dunlin::http {
namespace {

/// JSON need not escape DEL or the C1 controls, but a terminal that shows the log obeys them.
std::string json_string(std::string_view raw) {
  const std::string text = detail::scrub_utf8(std::string(raw));
  std::string quoted = "\"";
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_c1 = text[i] == '\xC2' && static_cast<unsigned char>(text[i + 1]) < 0xA0;
    if (is_c1 || detail::is_control(text[i])) {
      i += is_c1 ? 1 : 0;
      quoted += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[i]));
      continue;
    }
    if (text[i] == '"' || text[i] == '\\') quoted += '\\';
    quoted += text[i];
  }
  return quoted + '"';
}

void write_access(const Request& request, const Delivery& delivery, Duration taken, const AccessLogOptions& options) {
  const auto wall = std::chrono::system_clock::now();
  std::string line = fmt::format(
      R"({{"time":"{:%FT%T}.{:03}Z","remote":{},"method":{},"target":{},"route":{},"status":{},"bytes":{},"ms":{:.3f})",
      fmt::gmtime(std::chrono::system_clock::to_time_t(wall)), wall.time_since_epoch() % 1s / 1ms,
      json_string(request.remote_address().to_string()), json_string(request.method()),
      json_string(options.query ? request.target() : request.raw_path()), json_string(request.route()), delivery.status,
      delivery.bytes, taken / 1.0ms);
  if (!delivery.complete) line += R"(,"aborted":true)";
  if (const auto id = request.headers().get("X-Request-Id")) line += R"(,"request_id":)" + json_string(*id);
  if (const auto agent = request.headers().get("User-Agent")) line += R"(,"user_agent":)" + json_string(*agent);
  detail::log_entry({.kind = LogEntry::Kind::access, .text = line += '}'});
}

}  // namespace

MiddlewareFunction access_log(const AccessLogOptions& options) {
  return [options](Request& request, Next next) {
    request.on_finish([&request, options, start = now()](const Delivery& delivery) {
      write_access(request, delivery, now() - start, options);
    });
    return next(request);
  };
}

}  // namespace dunlin::http

#include <dunlin/core/trace.hpp>
#include <dunlin/http/middleware.hpp>

#include <fmt/chrono.h>

#include "core/internal/log.hpp"
#include "core/internal/utf8.hpp"
#include "message/access.hpp"
#include "message/syntax.hpp"
#include "message/trusted_proxies.hpp"

namespace dunlin::http {
namespace {

/// JSON need not escape DEL or the C1 controls, but a terminal that shows the log obeys them.
std::string json_string(std::string_view raw) {
  std::string quoted = "\"";
  for (const char c : scrub_utf8(std::string(raw))) {
    if (c == '"' || c == '\\') quoted += '\\';
    if (detail::is_control(c)) {
      quoted += fmt::format("\\u{:04x}", static_cast<unsigned char>(c));
    } else {
      quoted += c;
    }
  }
  return detail::printable(quoted + '"');
}

bool names_a_secret(std::string_view encoded) {
  constexpr auto endings = std::to_array<std::string_view>(
      {"token", "secret", "password", "passwd", "pwd", "key", "signature", "sig", "credential", "credentials", "auth",
       "authorization", "session", "sessionid", "session_id", "jwt"});
  const std::string name = detail::in_lower_case(detail::percent_decode(encoded));
  return name == "code" || std::ranges::any_of(endings, [&](std::string_view each) { return name.ends_with(each); });
}

/// Browsers cannot give a WebSocket or an event stream a header, so credentials are often in the query.
std::string without_secrets(std::string_view target) {
  const std::size_t mark = target.find('?');
  if (mark == std::string_view::npos) return std::string(target);

  std::string shown(target.substr(0, mark + 1));
  for (std::string_view query = target.substr(mark + 1); !query.empty();) {
    const std::string_view pair = query.substr(0, query.find('&'));
    const std::string_view name = pair.substr(0, pair.find('='));
    shown += name.size() < pair.size() && names_a_secret(name) ? fmt::format("{}=REDACTED", name) : std::string(pair);
    shown += query.substr(pair.size(), 1);
    query.remove_prefix(std::min(pair.size() + 1, query.size()));
  }
  return shown;
}

void write_access(const Request& request, const Delivery& delivery, Duration taken, const AccessLogOptions& options) {
  if (LogLevel::info < log_level()) return;
  const Context ctx = detail::RequestAccess::log_context(request);
  const auto wall = wall_now();
  std::string line = fmt::format(
      R"({{"time":"{:%FT%T}.{:03}Z","remote":{},"method":{},"target":{},"route":{},"status":{},"bytes":{},"ms":{:.3f})",
      fmt::gmtime(std::chrono::system_clock::to_time_t(wall)), wall.time_since_epoch() % 1s / 1ms,
      json_string(request.remote_address().to_string()), json_string(request.method()),
      json_string(options.query ? without_secrets(request.target()) : request.raw_path()), json_string(request.route()),
      delivery.status, delivery.bytes, taken / 1.0ms);
  line += fmt::format(R"(,"wait_ms":{:.3f})", request.waited() / 1.0ms);
  if (detail::comes_from_trusted_proxy(request)) line += R"(,"client":)" + json_string(request.client_address().host());
  if (!delivery.complete) line += R"(,"aborted":true)";
  if (const auto id = request.headers().get("X-Request-Id")) line += R"(,"request_id":)" + json_string(*id);
  if (const std::string id = trace::id(ctx); !id.empty()) line += R"(,"trace_id":)" + json_string(id);
  if (const auto agent = request.headers().get("User-Agent")) line += R"(,"user_agent":)" + json_string(*agent);
  detail::log_entry({.kind = LogEntry::Kind::access, .text = line += '}', .context = &ctx});
}

}  // namespace

MiddlewareFunction access_log(const AccessLogOptions& options) {
  return detail::SeesRefusals{[options](Request& request, Next next) {
    request.on_finish([&request, options, start = now() - request.waited()](const Delivery& delivery) {
      write_access(request, delivery, now() - start, options);
    });
    return next(request);
  }};
}

}  // namespace dunlin::http

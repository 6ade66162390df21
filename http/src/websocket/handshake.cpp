#include "websocket/handshake.hpp"

#include <fmt/ranges.h>

#include "codec/ws/keys.hpp"
#include "core/internal/log.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/origin.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail::ws {
namespace {

constexpr std::string_view version_header = "Sec-WebSocket-Version";
constexpr std::string_view protocol_header = "Sec-WebSocket-Protocol";
constexpr std::string_view extensions_header = "Sec-WebSocket-Extensions";
constexpr std::string_view only_version = "13";

/// A list may be spread over several fields.
bool lists(const http::Headers& headers, std::string_view name, std::string_view token) {
  return std::ranges::any_of(headers.all(name), [token](std::string_view list) { return has_token(list, token); });
}

/// Unlike most tokens, these are compared in their own case.
bool offers(const http::Headers& headers, std::string_view protocol) {
  for (std::string_view list : headers.all(protocol_header)) {
    while (!list.empty()) {
      if (trim(take_until(list, ',')) == protocol) return true;
    }
  }
  return false;
}

/// `token *(";" token ["=" value])`, where the value is a token, perhaps in quotes (section 9.1).
bool is_extension(std::string_view text) {
  if (trim(text).ends_with(';') || !is_token(trim(take_until(text, ';')))) return false;
  while (!text.empty()) {
    std::string_view parameter = trim(take_until(text, ';'));
    const bool has_value = parameter.contains('=');
    if (!is_token(trim(take_until(parameter, '=')))) return false;
    std::string value(trim(parameter));
    if (value.size() > 2 && value.starts_with('"') && value.ends_with('"')) {
      value = value.substr(1, value.size() - 2);
      std::erase(value, '\\');
    }
    if (has_value && !is_token(value)) return false;
  }
  return true;
}

/// Empty elements do not count (RFC 9110, section 5.6.1).
bool is_list_of(const http::Headers& headers, std::string_view name, bool (*is_element)(std::string_view)) {
  for (std::string_view list : headers.all(name)) {
    while (!list.empty()) {
      const std::string_view element = trim(take_until(list, ','));
      if (!element.empty() && !is_element(element)) return false;
    }
  }
  return true;
}

bool is_allowed_origin(std::string_view given, const http::Request& request, const std::vector<std::string>& others) {
  const auto admits = [&](const std::string& each) {
    return each == "*" || normal_origin(each) == normal_origin(given);
  };
  return is_own_origin(given, request) || std::ranges::any_of(others, admits);
}

http::Response upgrade_required(std::string_view message) {
  http::Response response = status_response(426, message);
  response.headers.add("Upgrade", "websocket").add(version_header, only_version);
  return response;
}

/// Accepts the first offer of compression that is well formed, if there is one.
WindowBits agree_to_deflate(const http::Headers& asked, http::Headers& answer) {
  for (std::string_view list : asked.all(extensions_header)) {
    while (!list.empty()) {
      const std::optional<DeflateParameters> offer = DeflateParameters::parse(take_until(list, ','));
      if (!offer) continue;
      const std::string limit =
          offer->server_window ? fmt::format("; server_max_window_bits={}", *offer->server_window) : "";
      answer.add(extensions_header, std::string(deflate_terms) + limit);
      return offer->server_window.value_or(widest_window);
    }
  }
  return 0;
}

std::unexpected<Error> bad_acceptance(std::string_view why) {
  return fail(std::errc::protocol_error, fmt::format("the server did not accept the WebSocket: {}", why));
}

}  // namespace

Result<> check_options(const std::vector<std::string>& protocols, const http::WebSocketLimits& limits) {
  for (const std::string& protocol : protocols) {
    if (is_token(protocol)) continue;
    return fail(std::errc::invalid_argument,
                fmt::format("\"{}\" is not a valid subprotocol name", printable(protocol)));
  }
  for (const auto& [name, value] : {std::pair{"ping_interval", limits.ping_interval},
                                    {"pong_timeout", limits.pong_timeout},
                                    {"write_timeout", limits.write_timeout},
                                    {"close_timeout", limits.close_timeout}}) {
    if (value <= 0s) return fail(std::errc::invalid_argument, fmt::format("a WebSocket's {} must be above zero", name));
  }
  return {};
}

http::Response answer_handshake(const http::Request& request, const http::WebSocketOptions& options,
                                Agreement& agreed) {
  const http::Headers& headers = request.headers();
  if (request.version() != "HTTP/1.1") return status_response(400, "a WebSocket must be opened with HTTP/1.1");
  if (!lists(headers, "Upgrade", "websocket")) return upgrade_required("this URL needs a WebSocket client");
  if (request.method() != "GET") {
    http::Response response = status_response(405, "a WebSocket must be opened with GET");
    response.headers.add("Allow", "GET");
    return response;
  }
  if (!lists(headers, "Connection", "upgrade"))
    return status_response(400, "the Connection header must include Upgrade");
  if (headers.contains("Transfer-Encoding") || parse_decimal(headers.get("Content-Length").value_or("0")) != 0) {
    return status_response(400, "the request that opens a WebSocket may not have a body");
  }
  const std::vector<std::string_view> keys = headers.all("Sec-WebSocket-Key");
  if (keys.size() != 1 || !is_handshake_key(keys[0])) {
    return status_response(400, "there must be one Sec-WebSocket-Key, of 16 bytes in base64");
  }
  const std::vector<std::string_view> versions = headers.all(version_header);
  if (versions.size() != 1) return status_response(400, "there must be one Sec-WebSocket-Version");
  if (versions[0] != only_version) return upgrade_required("Sec-WebSocket-Version must be 13");
  if (!is_list_of(headers, protocol_header, is_token) || !is_list_of(headers, extensions_header, is_extension)) {
    return status_response(400, "Sec-WebSocket-Protocol or Sec-WebSocket-Extensions is malformed");
  }
  for (const std::string_view origin : headers.all("Origin")) {
    if (!is_allowed_origin(origin, request, options.origins)) return status_response(403, "the Origin is not allowed");
  }

  http::Response response{.status = 101,
                          .headers = HeadersAccess::constant("Upgrade: websocket\r\nConnection: Upgrade\r\n")};
  response.headers.add("Sec-WebSocket-Accept", answer_to_key(keys[0]));
  const auto chosen = std::ranges::find_if(options.protocols, [&](const auto& each) { return offers(headers, each); });
  if (chosen != options.protocols.end()) response.headers.add(protocol_header, agreed.protocol = *chosen);
  if (options.compress) agreed.window = agree_to_deflate(headers, response.headers);
  return response;
}

http::Headers ask_for_upgrade(const http::WebSocketClientOptions& options, std::string_view key) {
  http::Headers headers = options.headers;
  headers.set("Upgrade", "websocket").set("Connection", "Upgrade");
  headers.set("Sec-WebSocket-Key", key).set(version_header, only_version).remove(extensions_header);
  if (options.compress) headers.add(extensions_header, deflate_terms);
  if (!options.protocols.empty()) headers.set(protocol_header, fmt::format("{}", fmt::join(options.protocols, ", ")));
  return headers;
}

Result<Agreement> check_acceptance(const ResponseHead& head, std::string_view key, const http::Headers& asked) {
  const http::Headers& headers = head.headers;
  if (head.status != 101) {
    return bad_acceptance(trim(fmt::format("it answered {} {}", head.status, http::reason_phrase(head.status))));
  }
  if (!lists(headers, "Upgrade", "websocket") || !lists(headers, "Connection", "upgrade")) {
    return bad_acceptance("it switched to something else");
  }
  if (headers.get("Sec-WebSocket-Accept") != answer_to_key(key)) return bad_acceptance("Sec-WebSocket-Accept is wrong");
  Agreement agreed{.protocol = std::string(headers.get(protocol_header).value_or(""))};
  for (const std::string_view extension : headers.all(extensions_header)) {
    if (extension.empty()) continue;
    const std::optional<DeflateParameters> chosen = DeflateParameters::parse(extension);
    if (!asked.contains(extensions_header) || agreed.window != 0 || !chosen || !chosen->server_forgets)
      return bad_acceptance("it chose an extension that was not offered");
    agreed.window = chosen->client_window.value_or(widest_window);
  }
  if (!agreed.protocol.empty() && !offers(asked, agreed.protocol)) {
    return bad_acceptance("it chose a subprotocol that was not offered");
  }
  return agreed;
}

}  // namespace dunlin::http::detail::ws

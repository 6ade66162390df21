/// @file
/// Reading and writing JSON, with Boost.JSON. `<dunlin/http.hpp>` does not include this header.
#pragma once

#include <dunlin/detail/json_decode.hpp>
#include <dunlin/http/client.hpp>
#include <dunlin/http/fields.hpp>
#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/json/value_from.hpp>

namespace dunlin::http::detail {
http::Response json_response(std::string text, int status);

/// Returns the request's content, or fails if another site may have forged the request.
Result<std::string_view> json_body(http::Request& request);

/// Sends `request` with the headers for JSON, and fails unless the status is 2xx.
Result<http::Reply> fetch_success(const Context& ctx, const http::Client& client, http::ClientRequest request);
std::unexpected<Error> bad_json_reply(const Error& error, const http::Reply& reply);
}  // namespace dunlin::http::detail

namespace dunlin::http {

/// A member of a PATCH, which may be missing, null or a value. The outer `optional` is empty if it is missing, and the
/// inner one if it is null. A missing member is also left out when the struct is written.
///
/// ```cpp
/// if (change.owner) order.owner = *change.owner;  // null clears the owner
/// ```
template <class T>
using Patch = std::optional<std::optional<T>>;

/// Options for `parse_json` and `read_json`.
struct JsonOptions {
  /// Refuses a member that the struct does not have, at any depth. Otherwise such a member is ignored.
  bool strict = false;
};

/// Makes a response of type `application/json` from a Boost.JSON value. In strings, bytes that are not UTF-8 become
/// U+FFFD. NaN and the infinities become `null`.
[[nodiscard]] inline Response json(const boost::json::value& value, int status = 200) {
  return detail::json_response(detail::encode_json_text(value), status);
}

/// Makes a JSON response from a container, a struct with `DUNLIN_STRUCT` or `BOOST_DESCRIBE_STRUCT`, a time, or a
/// type that has a `tag_invoke` for `boost::json::value_from`.
///
/// ```cpp
/// struct Note {
///   std::string title;
/// };
/// BOOST_DESCRIBE_STRUCT(Note, (), (title))
///
/// Result<http::Response> create(http::Request& req) {
///   const Note note = DUNLIN_TRY(http::read_json<Note>(req));
///   return http::json(note, 201);
/// }
/// ```
template <class T>
[[nodiscard]] Response json(const T& value, int status = 200) {
  return detail::json_response(detail::encode_json_text(value), status);
}

/// Parses `text` as JSON, and returns it as a `T`. It never waits, and allocates only for what the `T` keeps.
///
/// `T` may be a number, a `bool`, a string, a time, a container, an enum with `BOOST_DESCRIBE_ENUM`, a described
/// struct, a `boost::json::value`, or a type that has a `tag_invoke` for `boost::json::value_to`. Each member of a
/// struct must be present, unless it is a `std::optional` or has the rule `defaulted`.
///
/// Fails with `std::errc::bad_message` if the text is not JSON, does not fit `T`, or is nested more than 64 levels
/// deep. The error's message names the field or the line.
template <std::default_initializable T>
[[nodiscard]] Result<T> parse_json(std::string_view text, const JsonOptions& options) {
  return detail::decode_json_text<T>(text, nullptr, options.strict);
}

/// Parses `text` with the default options.
template <std::default_initializable T>
[[nodiscard]] Result<T> parse_json(std::string_view text) {
  return parse_json<T>(text, {});
}

/// Reads the request's body, and parses it as `parse_json` does. It waits for the body and inflates it as
/// `read_content` does, and has the same errors.
///
/// Return the error from your handler to answer with the right status:
/// - 400, with a message that the client sees, if the body is not a valid `T`.
/// - 503 if the memory budget has no room for the `T`, or 413 if the `T` could never fit. The `T` counts against
///   `Options::memory_budget` until the request ends.
/// - 415 for a POST from a page of another origin, unless its Content-Type is JSON, or `check_origin` or `cors` trusts
/// it.
///
/// The last rule stops forged requests. A browser lets any site post a form's content types with the user's cookies,
/// and asks the server's permission only for other types. Clients that are not browsers, such as `curl -d`, may send
/// any type.
template <std::default_initializable T>
[[nodiscard]] Result<T> read_json(Request& request, const JsonOptions& options) {
  const std::string_view body = DUNLIN_TRY(detail::json_body(request));
  Result<T> decoded = detail::decode_json_text<T>(body, &request, options.strict);
  if (!decoded && decoded.error() == std::errc::bad_message) return fail(400, decoded.error().message());
  return decoded;
}

/// Reads the request's body with the default options.
template <std::default_initializable T>
[[nodiscard]] Result<T> read_json(Request& request) {
  return read_json<T>(request, {});
}

/// Sends `request`, waits for the whole reply, and parses its body as `parse_json` does. With `void` for `T`, it
/// ignores the body. A request's body is sent as `application/json`, unless the request has a Content-Type.
///
/// It fails as `Client::fetch` and `parse_json` do. A status other than 2xx is `std::errc::protocol_error`, and
/// `error.find_detail<http::Reply>()` then gives the reply.
template <class T = void>
[[nodiscard]] Result<T> fetch_json(const Context& ctx, const Client& client, ClientRequest request) {
  const Reply reply = DUNLIN_TRY(detail::fetch_success(ctx, client, std::move(request)));
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    Result<T> decoded = parse_json<T>(reply.body);
    if (!decoded) return detail::bad_json_reply(decoded.error(), reply);
    return decoded;
  }
}

/// Like `fetch_json`, and sends `body` as JSON: `fetch_json<Note>(ctx, client, {.method = "PUT", .url = url}, note)`.
template <class T = void, class Body>
[[nodiscard]] Result<T> fetch_json(const Context& ctx, const Client& client, ClientRequest request, const Body& body) {
  request.body = json(body).body;
  return fetch_json<T>(ctx, client, std::move(request));
}

/// Gets `url`, and returns its JSON as a `T`. It waits and fails as `fetch_json` does.
template <class T>
[[nodiscard]] Result<T> get_json(const Context& ctx, const Client& client, std::string_view url) {
  return fetch_json<T>(ctx, client, {.url = std::string(url)});
}

/// Posts `body` to `url` as JSON, and returns the reply's JSON as a `T`. It waits and fails as `fetch_json` does.
template <class T = void, class Body = boost::json::value>
[[nodiscard]] Result<T> post_json(const Context& ctx, const Client& client, std::string_view url, const Body& body) {
  return fetch_json<T>(ctx, client, {.method = "POST", .url = std::string(url)}, body);
}

}  // namespace dunlin::http

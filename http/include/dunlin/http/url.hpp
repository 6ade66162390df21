/// @file
/// `Url`: parsing http and https URLs.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/http/headers.hpp>

#include <string>
#include <string_view>

namespace dunlin::http {

/// An http or https URL, split into the pieces that a request needs.
struct Url {
  /// Parses a URL as people write it. Bytes that a URL cannot hold are percent-encoded, and a fragment is dropped.
  /// Fails with `std::errc::invalid_argument` if the text is not an http or https URL.
  [[nodiscard]] static Result<Url> parse(std::string_view text);

  /// Like `parse`, but also accepts ws and wss URLs, which become the http and https URLs of their handshakes.
  [[nodiscard]] static Result<Url> parse_websocket(std::string_view text);

  /// Returns the URL that a link or a Location header leads to from this URL, or fails as `parse` does. Credentials are
  /// kept only within the same origin.
  [[nodiscard]] Result<Url> resolve(std::string_view reference) const;

  /// Returns the scheme, the host and any unusual port, such as `https://example.com:8443`.
  [[nodiscard]] std::string origin() const { return fmt::format("{}://{}", secure ? "https" : "http", authority); }

  /// Returns the whole URL, without its credentials.
  [[nodiscard]] std::string text() const { return origin() + target; }

  /// Returns the path, still encoded, without the query.
  [[nodiscard]] std::string path() const { return target.substr(0, target.find('?')); }

  /// Adds the URL's credentials to `headers`, unless there is already an Authorization header.
  void authorize(Headers& headers) const {
    if (!authorization.empty() && !headers.contains("Authorization")) headers.add("Authorization", authorization);
  }

  bool secure = false;        ///< True for https.
  std::string host;           ///< The host in lower case, without the brackets of an IPv6 address.
  std::string address;        ///< The host and the port, for `net::dial`.
  std::string authority;      ///< The host, and the port unless it is the default, for the Host header.
  std::string target;         ///< The path and the query, encoded.
  std::string authorization;  ///< The Authorization header for the URL's user and password, or empty.
};

}  // namespace dunlin::http

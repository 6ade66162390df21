#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/http/headers.hpp>

#include <string>
#include <string_view>

namespace dunlin::http {

/// An http or https URL, in the pieces that a request needs.
struct Url {
  /// It takes a URL as people write it: what one cannot hold is percent-encoded, and a fragment is dropped.
  [[nodiscard]] static Result<Url> parse(std::string_view text);
  /// The same, but it also takes ws and wss, as the http and https that their handshakes ask for.
  [[nodiscard]] static Result<Url> parse_websocket(std::string_view text);

  /// Where a link or a Location header leads from here. Credentials are kept only within the origin.
  [[nodiscard]] Result<Url> resolve(std::string_view reference) const;

  /// "https://example.com:8443".
  [[nodiscard]] std::string origin() const { return fmt::format("{}://{}", secure ? "https" : "http", authority); }
  /// Without the credentials.
  [[nodiscard]] std::string text() const { return origin() + target; }
  [[nodiscard]] std::string path() const { return target.substr(0, target.find('?')); }

  /// Adds the URL's credentials, unless `headers` has some of its own.
  void authorize(Headers& headers) const {
    if (!authorization.empty() && !headers.contains("Authorization")) headers.add("Authorization", authorization);
  }

  bool secure = false;
  std::string host;           // in lower case, without brackets
  std::string address;        // for `net::dial`
  std::string authority;      // for the Host header
  std::string target;         // the path and the query
  std::string authorization;  // from "user:password@", or empty
};

}  // namespace dunlin::http

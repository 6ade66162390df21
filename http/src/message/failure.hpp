#pragma once

#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include "core/internal/hangup_watch.hpp"

namespace dunlin::http::detail {

/// Whether it came from `http::fail`, and so was written for the client.
inline bool is_status(const Error& error) noexcept {
  return error.code().category() == http::status_category();
}

/// A plain-text response that shows `message`, or else the status's phrase.
http::Response status_response(int status, std::string_view message = {});

/// A 503 with Retry-After.
http::Response busy_response(std::string_view message = {});

/// The response for `error`. It shows the error's message only if that was written for the client.
http::Response failure_response(const Error& error);

/// The message of a status is shown to this server's own caller, so nothing may be added to it.
inline Error wrap_unless_status(const Error& error, std::string_view what) {
  return is_status(error) ? error : error.wrap(what);
}

inline std::unexpected<Error> body_too_large(std::size_t limit) {
  return http::fail(413, fmt::format("the body is larger than {} bytes", limit));
}

/// Whether it is what `check` or `cause` gives for a request's Context that the server has ended.
inline bool is_cancellation(const Error& error) noexcept {
  return error == Errc::canceled || error == HangupWatch::cause;
}

/// "GET /path", for the log. The query is left out, since it may hold secrets.
std::string describe(const http::Request& request);

}  // namespace dunlin::http::detail

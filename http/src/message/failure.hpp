#pragma once

#include <dunlin/detail/hangup_watch.hpp>
#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

namespace dunlin::detail {

/// A plain-text response that shows `message`, or else the status's phrase.
http::Response status_response(int status, std::string_view message = {});

/// The response for `error`. It shows the error's message only if that was written for the client.
http::Response failure_response(const Error& error);

/// Whether it is what `check` or `cause` gives for a request's Context that the server has ended.
inline bool is_cancellation(const Error& error) noexcept {
  return error == Errc::canceled || error == HangupWatch::cause;
}

/// "GET /path", for the log. The query is left out, since it may hold secrets.
std::string describe(const http::Request& request);

}  // namespace dunlin::detail

// JSON, on Boost.JSON.
#pragma once

#include <dunlin/detail/json_decode.hpp>
#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/json/value_from.hpp>

namespace dunlin::http::detail {
http::Response json_response(const boost::json::value& value, int status);

/// The body, unless another site may have forged the request.
Result<std::string_view> json_body(http::Request& request);
}  // namespace dunlin::http::detail

namespace dunlin::http {

/// A response of type "application/json". Bytes in a string that are not UTF-8 become U+FFFD; NaN and the
/// infinities become null.
[[nodiscard]] inline Response json(const boost::json::value& value, int status = 200) {
  return detail::json_response(value, status);
}

/// The same, for a container, a struct with BOOST_DESCRIBE_STRUCT, or anything else that `value_from` takes.
template <class T>
[[nodiscard]] Response json(const T& value, int status = 200) {
  return json(boost::json::value_from(value), status);
}

/// Reads `text` as a T: a number, a bool, a string, a container, an enum with BOOST_DESCRIBE_ENUM, a struct with
/// BOOST_DESCRIBE_STRUCT, a `boost::json::value`, or anything else that `value_to` makes. A member must be there unless
/// it is a `std::optional`, and unknown ones are ignored. It fails with `std::errc::bad_message`, naming the field or
/// the line; also for more than 64 levels. It allocates only for what the T keeps.
template <std::default_initializable T>
[[nodiscard]] Result<T> parse_json(std::string_view text) {
  return detail::decode_json_text<T>(text, nullptr);
}

/// The same for a request's body. It parks, and its error is a 400 that the client sees. The T counts against the
/// memory budget until the request ends: past that, the error is a 503, or a 413 if it could never fit.
///
/// A POST from a page of another origin gets a 415 unless its Content-Type is JSON. A browser sends the types of a form
/// from any site, with its user's cookies, and asks the server first only for other types. Clients that are not
/// browsers, such as `curl -d`, may send any type.
template <std::default_initializable T>
[[nodiscard]] Result<T> read_json(Request& request) {
  const std::string_view body = DUNLIN_TRY(detail::json_body(request));
  Result<T> decoded = detail::decode_json_text<T>(body, &request);
  if (!decoded && decoded.error() == std::errc::bad_message) return fail(400, decoded.error().message());
  return decoded;
}

}  // namespace dunlin::http

// JSON, on Boost.JSON.
#pragma once

#include <dunlin/http/response.hpp>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/json/value_from.hpp>

namespace dunlin::detail {
http::Response json_response(std::string body, int status);
}

namespace dunlin::http {

/// A response of type "application/json". Bytes in a string that are not UTF-8 become U+FFFD.
[[nodiscard]] inline Response json(const boost::json::value& value, int status = 200) {
  return detail::json_response(boost::json::serialize(value), status);
}

/// The same, for a container, a struct with BOOST_DESCRIBE_STRUCT, or anything else that `value_from` takes.
template <class T>
[[nodiscard]] Response json(const T& value, int status = 200) {
  return json(boost::json::value_from(value), status);
}

}  // namespace dunlin::http

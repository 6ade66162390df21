// The insides of the public message types, for the rest of this library.
#pragma once

#include <dunlin/http/headers.hpp>
#include <dunlin/http/request.hpp>

namespace dunlin::detail {

struct HeadersAccess {
  static std::string_view lines(const http::Headers& headers) noexcept { return headers.lines_; }

  /// `lines` are in wire form, and last for ever.
  static http::Headers constant(std::string_view lines) noexcept {
    http::Headers headers;
    headers.lines_ = lines;
    return headers;
  }

  /// `lines` are in wire form, and outlive `headers`, which is empty.
  static void borrow(http::Headers& headers, std::string_view lines) noexcept {
    headers.lines_ = lines;
    headers.borrowed_ = true;
  }
};

struct RequestAccess {
  static http::Request make(const RequestHead& head, BodySource& body, Caller& caller) noexcept {
    return {head, body, caller};
  }
  static http::BodyReader reader_of(BodySource& source) noexcept { return http::BodyReader(source); }

  static const Caller& caller(const http::Request& request) noexcept { return request.caller_; }
  static BodySource& as_source(http::BodyReader& reader) noexcept { return reader; }

  /// The request's context, except that it does not end at a hang-up, and so costs nothing to make.
  static Context steady_context(const http::Request& request);
  /// The request's values, without its deadline.
  static Context stream_context(const http::Request& request);
  /// The same values, in a Context that ends as `ending` does.
  static Context with_values(const http::Request& request, const Context& ending);
  /// Runs what was given to `on_finish`.
  static void finish(http::Request& request, const http::Delivery& delivery);

  static void set_route(http::Request& request, std::string_view pattern) noexcept { request.route_ = pattern; }
};

}  // namespace dunlin::detail

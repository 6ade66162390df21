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
  static std::string_view raw_path(const http::Request& request) noexcept { return request.head_.path; }
  static void set_route(http::Request& request, std::string_view pattern) noexcept { request.route_ = pattern; }
};

}  // namespace dunlin::detail

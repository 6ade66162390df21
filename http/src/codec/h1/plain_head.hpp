// The commonest request, a GET that has come whole and has no body, is recognized without llhttp. That takes a byte at
// a time, and would be a fifth of the instructions of even the shortest request.
//
// Nothing is refused here, and nothing is accepted that llhttp would refuse or frame otherwise: any doubt goes to it.
// A head that comes in pieces always does, so the fuzzer's property that splitting changes nothing compares the two.
#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <optional>
#include <string_view>

namespace dunlin::http::detail {

struct PlainHead {
  std::string_view target;
  std::string_view header_lines;  // a blank line follows
};

/// The head that starts `bytes`, if it is "GET /target HTTP/1.1" with no Content-Length or Transfer-Encoding.
std::optional<PlainHead> find_plain_head(std::string_view bytes) noexcept;

}  // namespace dunlin::http::detail

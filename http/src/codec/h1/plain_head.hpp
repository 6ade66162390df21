// The commonest request, a GET that has come whole and has no body, is recognized without llhttp. That takes a byte at
// a time, and would be a fifth of the instructions of even the shortest request.
//
// Nothing is refused here, and nothing is accepted that llhttp would refuse or frame otherwise: any doubt goes to it.
// A head that comes in pieces always does, so the fuzzer's property that splitting changes nothing compares the two.
#pragma once

#include "codec/h1/head_fields.hpp"

namespace dunlin::http::detail {

/// Whether `bytes` start with "GET /target HTTP/1.1", and fields among which is no Content-Length or Transfer-Encoding.
/// If so, it sets the request line's parts and the lines in `head`; a blank line follows those. If not, what it has
/// shown to `fields` means nothing.
bool read_plain_head(std::string_view bytes, RequestHead& head, HeadFields& fields) noexcept;

}  // namespace dunlin::http::detail

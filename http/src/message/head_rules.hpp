// What a request's head must be, and what it means, in any version of HTTP.
#pragma once

#include <dunlin/detail/buffer.hpp>
#include <dunlin/detail/request_parts.hpp>
#include <dunlin/http/headers.hpp>
#include <dunlin/http/response.hpp>

#include "message/syntax.hpp"

namespace dunlin::http::detail {

enum class Connect : bool { refused, served };

/// Whether a request with this method reaches a route. The list is fixed, which bounds the metrics' labels.
bool is_served_method(std::string_view method) noexcept;

std::unexpected<Error> unknown_method();
std::unexpected<Error> target_too_long(std::size_t limit);
std::unexpected<Error> head_too_long(std::size_t limit);
std::unexpected<Error> trailers_too_long();

/// Percent-encodes the bytes that are not ASCII: curl, among others, sends UTF-8 in a query as it was typed.
void append_target(Buffer& out, std::string_view target);

/// The steps of `apply_head_rules`.
namespace head_rules {
TimePoint deadline_in(std::string_view milliseconds) noexcept;
Result<> read_host_and_target(RequestHead& head, int hosts, Connect connect);
}  // namespace head_rules

/// Given the method, the target, the version and the lines of `head`, fills in the rest or says what is wrong.
/// `on_other` is shown each field that means nothing here, so that a codec finds its own in the same pass.
template <std::invocable<const FieldLine&> OnOther>
Result<> apply_head_rules(RequestHead& head, Connect connect, OnOther on_other) {
  int hosts = 0;
  for (std::string_view lines = head.header_lines; !lines.empty();) {
    const FieldLine field(lines);
    if (field.is("host")) {
      ++hosts;
      head.host = field.value();
    } else if (field.is("expect") && head.version != "HTTP/1.0" && !field.value().empty()) {
      if (!equal_in_any_case(field.value(), "100-continue")) return http::fail(417);
      head.expects_continue = true;
    } else if (field.is(http::timeout_header)) {
      head.deadline = std::min(head.deadline, head_rules::deadline_in(field.value()));
    } else {
      on_other(field);
    }
  }
  return head_rules::read_host_and_target(head, hosts, connect);
}

}  // namespace dunlin::http::detail

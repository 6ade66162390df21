// The insides of the public message types, for the rest of this library.
#pragma once

#include <dunlin/http/headers.hpp>
#include <dunlin/http/request.hpp>

namespace dunlin::http::detail {

struct HeadersAccess {
  static std::string_view lines(const http::Headers& headers) noexcept { return headers.lines_; }

  /// `lines` are in wire form, and last for ever.
  static http::Headers constant(std::string_view lines) noexcept {
    http::Headers headers;
    headers.lines_ = lines;
    return headers;
  }

  /// `lines` are in wire form.
  static http::Headers own(Buffer lines) {
    http::Headers headers;
    headers.adopt(std::move(lines));
    return headers;
  }

  /// For a Request. `lines` are in wire form. They and `outgrown` outlive `headers`, which is empty.
  static void borrow(http::Headers& headers, std::string_view lines, std::forward_list<Buffer>& outgrown) noexcept {
    headers.lines_ = lines;
    headers.outgrown_ = &outgrown;
  }
};

struct RequestAccess {
  static http::Request make(RequestHead& head, BodySource& body, Caller& caller) noexcept {
    return {head, body, caller};
  }
  static http::BodyReader reader_of(BodySource& source) noexcept { return {source, nullptr}; }

  static const RequestHead& head(const http::Request& request) noexcept { return request.head_; }
  static RequestHead& head(http::Request& request) noexcept { return request.head_; }
  static const Caller& caller(const http::Request& request) noexcept { return request.caller_; }
  static BodySource& as_source(http::BodyReader& reader) noexcept { return reader; }

  /// The request's context, except that it does not end at a hang-up, and so costs nothing to make.
  static Context steady_context(const http::Request& request);
  /// The same, with the request's values, such as its ids.
  static Context log_context(const http::Request& request) { return with_values(request, steady_context(request)); }
  /// The request's values, without its deadline.
  static Context stream_context(const http::Request& request);
  /// The same values, in a Context that ends as `ending` does.
  static Context with_values(const http::Request& request, const Context& ending);
  /// Runs what was given to `on_finish`.
  static void finish(http::Request& request, const http::Delivery& delivery);

  /// Whether `field`, which iterating over the request's headers has just given, was put there by the program.
  static bool is_added(const http::Request& request, http::Field field) noexcept {
    return field.name.data() >= HeadersAccess::lines(request.headers_).data() + request.head_.header_lines.size();
  }

  /// Whether the time in the caller's `timeout_header` has passed.
  static bool is_overdue(const http::Request& request) noexcept {
    return request.head_.deadline != never && now() >= request.head_.deadline;
  }

  /// Set by a panic, and by an error that has nothing to do with the caller.
  static bool& server_failed(const http::Request& request) noexcept { return request.server_failed_; }

  /// Set if a mount's middleware has approved one reading of the path, and whoever is given all of it may take another.
  static bool& path_is_disputed(http::Request& request) noexcept { return request.path_is_disputed_; }

  /// Set by middleware that lets the page's origin change things.
  static bool& origin_is_trusted(http::Request& request) noexcept { return request.origin_is_trusted_; }
  static bool origin_is_trusted(const http::Request& request) noexcept { return request.origin_is_trusted_; }

  /// Set if its route has a timeout, which stands in for that of any middleware.
  static bool& has_route_timeout(http::Request& request) noexcept { return request.has_route_timeout_; }

  /// For what has been parsed from the body. It lasts until the request ends.
  static Allowance& parsed(http::Request& request) noexcept { return request.parsed_; }
  /// Parks until that has room for `count` bytes more.
  static Result<> reserve_for_parsing(http::Request& request, std::size_t count);

  /// Takes it that the handler no longer has more than `most` of what it has kept.
  static void limit_kept(http::BodyReader& reader, std::size_t most) noexcept {
    reader.kept_ = std::min(reader.kept_, most);
  }

  static Refusal& refusal(http::Request& request) noexcept { return request.refusal_; }

  /// A copy of `text` that lasts as long as the request.
  static std::string_view keep(const http::Request& request, std::string text) {
    request.decoded_.push_front({.raw = {}, .text = std::move(text)});
    return request.decoded_.front().text;
  }

  static void set_route(http::Request& request, std::string_view pattern) noexcept { request.route_ = pattern; }

  /// For a router that is called by the handler of another's route. `label` stands for both routes.
  static void nest_route(http::Request& request, std::string_view pattern, std::string_view label) {
    if (request.nested_routes_.empty()) request.nested_routes_.push_front(request.route_);
    request.nested_routes_.push_front(pattern);
    request.route_ = label;
  }

  static std::string_view innermost_route(const http::Request& request) noexcept {
    return request.nested_routes_.empty() ? request.route_ : request.nested_routes_.front();
  }

  static const ParameterScope*& scope(http::Request& request) noexcept { return request.scope_; }
};

}  // namespace dunlin::http::detail

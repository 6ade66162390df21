#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <boost/json/value_stack.hpp>
#include <charconv>
#include <cstdint>

namespace dunlin::http::detail {

/// Stands in for a `boost::json::value_stack`, where the text is only to be checked.
struct NoStack {
  static void reset() noexcept {}
  static void push_object(std::size_t /*size*/) noexcept {}
  static void push_array(std::size_t /*size*/) noexcept {}
  static void push_chars(std::string_view /*part*/) noexcept {}
  static void push_key(std::string_view /*last*/) noexcept {}
  static void push_string(std::string_view /*last*/) noexcept {}
  static void push_int64(std::int64_t /*number*/) noexcept {}
  static void push_uint64(std::uint64_t /*number*/) noexcept {}
  static void push_double(double /*number*/) noexcept {}
  static void push_bool(bool /*value*/) noexcept {}
  static void push_null() noexcept {}
};

/// Builds a value from the events of a `boost::json::basic_parser`. Boost's own builder does the same, but before 1.83
/// it rounds a long number wrongly, so that a double does not come back as it was sent.
template <class Stack>
class JsonBuilder {
 public:
  using Text = boost::json::string_view;
  using Code = boost::system::error_code;

  static constexpr std::size_t max_object_size = boost::json::object::max_size();
  static constexpr std::size_t max_array_size = boost::json::array::max_size();
  static constexpr std::size_t max_key_size = boost::json::string::max_size();
  static constexpr std::size_t max_string_size = boost::json::string::max_size();

  bool on_document_begin(Code& /*error*/) { return stack.reset(), true; }
  bool on_object_end(std::size_t size, Code& /*error*/) { return stack.push_object(size), true; }
  bool on_array_end(std::size_t size, Code& /*error*/) { return stack.push_array(size), true; }
  bool on_key_part(Text part, std::size_t /*total*/, Code& /*error*/) { return stack.push_chars(part), true; }
  bool on_key(Text last, std::size_t /*total*/, Code& /*error*/) { return stack.push_key(last), true; }
  bool on_string_part(Text part, std::size_t /*total*/, Code& /*error*/) { return stack.push_chars(part), true; }
  bool on_string(Text last, std::size_t /*total*/, Code& /*error*/) { return stack.push_string(last), true; }
  bool on_int64(std::int64_t number, Text /*text*/, Code& /*error*/) { return stack.push_int64(number), true; }
  bool on_uint64(std::uint64_t number, Text /*text*/, Code& /*error*/) { return stack.push_uint64(number), true; }
  bool on_bool(bool value, Code& /*error*/) { return stack.push_bool(value), true; }
  bool on_null(Code& /*error*/) { return stack.push_null(), true; }

  /// The input comes in one piece, so `text` is the whole number. One that is out of range keeps Boost's value.
  bool on_double(double number, Text text, Code& /*error*/) {
    if constexpr (!std::is_empty_v<Stack>) std::from_chars(text.begin(), text.end(), number);
    return stack.push_double(number), true;
  }

  static bool on_document_end(Code& /*error*/) { return true; }
  static bool on_object_begin(Code& /*error*/) { return true; }
  static bool on_array_begin(Code& /*error*/) { return true; }
  static bool on_number_part(Text /*part*/, Code& /*error*/) { return true; }
  static bool on_comment_part(Text /*part*/, Code& /*error*/) { return true; }
  static bool on_comment(Text /*last*/, Code& /*error*/) { return true; }

  Stack stack;
};

}  // namespace dunlin::http::detail

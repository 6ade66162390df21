// A walk through a JSON text that builds nothing unless it is asked to.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <boost/json/value.hpp>
#include <string>
#include <string_view>

namespace dunlin::http {
class Request;
}

namespace dunlin::http::detail {

/// Boost.JSON checks the whole text first, so no step of the walk can meet bad syntax.
class JsonReader {
 public:
  /// What is made from the text counts against the memory budget until `request` ends, if there is one.
  static Result<JsonReader> open(std::string_view text, http::Request* request);

  /// The first character of the next value.
  [[nodiscard]] char peek() const noexcept { return rest_.front(); }

  // Each of these takes the next value.

  void skip() noexcept { take_text(); }
  /// A number, a bool or null. Any other value gives an empty array.
  boost::json::value scalar();
  /// It must be one, or a key. The result is a view of the text, or else of `scratch`.
  std::string_view string(std::string& scratch);
  Result<boost::json::value> tree();

  /// Goes inside the next value, if it begins with `bracket`.
  [[nodiscard]] bool enter(char bracket) noexcept;
  /// Whether an element or a key comes next. If not, it leaves the array or the object.
  [[nodiscard]] bool has_more() noexcept;

  /// For memory that is about to be allocated. It may park.
  Result<> count(std::size_t bytes) { return (uncounted_ += bytes) < step ? Result<>() : count_step(); }

 private:
  static constexpr std::size_t step = std::size_t{32} << 10;

  struct Text {
    std::string_view bytes;
    std::size_t values;  // at most, with itself
  };

  JsonReader(std::string_view text, http::Request* request) noexcept : rest_(text), request_(request) {}

  Text take_text() noexcept;
  void advance(std::size_t count) noexcept;
  Result<> count_step();

  std::string_view rest_;  // it starts at a value, a key or a closing bracket
  http::Request* request_;
  std::size_t uncounted_ = 0;
};

}  // namespace dunlin::http::detail

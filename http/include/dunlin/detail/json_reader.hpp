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

  /// For memory that is about to be allocated. After `Errc::full`, drop all that has been made, and `start_again`.
  Result<> count(std::size_t bytes) { return (counted_ += bytes) <= granted_ ? Result<>() : ask_for_more(); }

  /// Parks until the budget has room for what the whole text seems to need.
  Result<> start_again();

 private:
  struct Text {
    std::string_view bytes;
    std::size_t values;  // at most, with itself
  };

  JsonReader(std::string_view text, http::Request* request) noexcept;

  Text take_text() noexcept;
  void advance(std::size_t count) noexcept;
  Result<> ask_for_more();

  std::string_view text_;
  std::string_view rest_;  // it starts at a value, a key or a closing bracket
  http::Request* request_;
  std::size_t counted_before_;  // for the request, by other readers
  std::size_t counted_ = 0;
  std::size_t granted_;
};

}  // namespace dunlin::http::detail

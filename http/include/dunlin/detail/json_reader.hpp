// A walk through a JSON text that builds nothing unless it is asked to.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <boost/json/value.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::http {
class Request;
}

namespace dunlin::http::detail {

/// What is wrong with one value. An Error from decoding has one as its detail.
struct JsonFault {
  std::string field;    // such as `items[1].count`; empty for the whole text
  std::string pointer;  // the same by RFC 6901
  std::string complaint;
};

/// Boost.JSON checks the whole text first, so no step of the walk can meet bad syntax.
class JsonReader {
 public:
  /// What is made from the text counts against the memory budget until `request` ends, if there is one.
  static Result<JsonReader> open(std::string_view text, http::Request* request);

  /// For text that is known to be JSON, except that a number may be written as `from_chars` reads it.
  static JsonReader of_checked(std::string_view text) noexcept { return {text, nullptr}; }

  /// Where the next value is.
  [[nodiscard]] std::string_view place() const noexcept { return rest_; }
  [[nodiscard]] std::size_t counted() const noexcept { return counted_; }
  /// False once the text has been read again many times over, which nested variants could make exponential.
  [[nodiscard]] bool go_back_to(std::string_view earlier, std::size_t counted_then) noexcept;

  /// Adds the error's fault to `faults`. Returns the error if the walk is to stop instead.
  Result<> note(const Error& error);
  /// The same for an error in the value at `start`, which it passes over.
  Result<> note_and_skip(const Error& error, std::string_view start);

  /// The first character of the next value.
  [[nodiscard]] char peek() const noexcept { return rest_.front(); }

  // Each of these takes the next value.

  void skip() noexcept { take_text(); }
  std::string_view raw() noexcept { return take_text().bytes; }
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

  static constexpr std::size_t most_faults = 100;

  bool is_strict = false;                    // an unknown member is a fault
  std::vector<JsonFault>* faults = nullptr;  // if there is no list, the first fault ends the walk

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
  std::size_t read_again_ = 0;
  std::size_t granted_;
};

}  // namespace dunlin::http::detail

/// @file
/// `Headers`: the header fields of a request or a response.
#pragma once

#include <dunlin/detail/buffer.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <cstddef>
#include <forward_list>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::http::detail {
struct HeadersAccess;
}

namespace dunlin::http {

/// The name of the header that says how many milliseconds the client will wait. Client sends it from its context's
/// deadline, and the server makes it a deadline of the request's context.
inline constexpr std::string_view timeout_header = "X-Timeout-Ms";

/// One header field. Both members are views, so the Field owns nothing.
struct Field {
  std::string_view name;   ///< Such as `Content-Type`.
  std::string_view value;  ///< Such as `text/plain`.

  /// Compares the names and the values exactly, including their case.
  friend bool operator==(const Field&, const Field&) = default;
};

/// A list of header fields, in order. Names match whatever their case, and a name may appear more than once.
///
/// The views that a Request's headers return are valid for as long as the Request is, even if you change the headers.
/// For any other Headers, a change may invalidate the views, as it would for a `std::string`.
class Headers {
 public:
  /// A forward iterator over the fields.
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;  ///< You can pass over the fields more than once.
    using value_type = Field;                             ///< What the iterator yields.
    using difference_type = std::ptrdiff_t;               ///< Required of every standard iterator.

    /// Makes the iterator that marks the end.
    Iterator() noexcept = default;

    /// Returns the current field.
    Field operator*() const noexcept { return field_; }

    /// Accesses the current field's name or value.
    const Field* operator->() const noexcept { return &field_; }

    /// Moves to the next field.
    Iterator& operator++() noexcept;

    /// Moves to the next field, and returns the previous position.
    Iterator operator++(int) noexcept {
      const Iterator before = *this;
      ++*this;
      return before;
    }

    /// Returns true if both iterators are at the same field, or both are at the end.
    bool operator==(const Iterator& other) const noexcept { return field_.name.data() == other.field_.name.data(); }

   private:
    friend class Headers;
    explicit Iterator(std::string_view lines) noexcept : rest_(lines) { ++*this; }

    std::string_view rest_;
    Field field_;
  };

  /// Makes an empty list.
  Headers() noexcept = default;

  /// Makes a list such as `{{"Accept", "text/html"}}`, by calling `add` for each field. Panics as `add` does.
  Headers(std::initializer_list<Field> fields);
  Headers(const Headers& other) : Headers() { *this = other; }
  Headers(Headers&& other) noexcept { *this = std::move(other); }
  Headers& operator=(const Headers& other);
  Headers& operator=(Headers&& other) noexcept;
  ~Headers() = default;

  /// Returns the first value of `name`, or nothing if there is none.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const& noexcept;

  /// Returns every value of `name`, in order.
  [[nodiscard]] std::vector<std::string_view> all(std::string_view name) const&;

  /// Returns true if there is a field called `name`.
  [[nodiscard]] bool contains(std::string_view name) const noexcept { return get(name).has_value(); }

  /// Returns a copy of the first value of `name`, because a view would outlive these temporary Headers.
  [[nodiscard]] std::optional<std::string> get(std::string_view name) const&& {
    return std::optional<std::string>(get(name));
  }

  /// Returns copies of every value of `name`, because views would outlive these temporary Headers.
  [[nodiscard]] std::vector<std::string> all(std::string_view name) const&& {
    const std::vector<std::string_view> values = all(name);
    return {values.begin(), values.end()};
  }

  /// Returns true if `name` is a valid header name. Check a name that comes from outside before you pass it to `add`.
  [[nodiscard]] static bool is_name(std::string_view name) noexcept;

  /// Adds a field, and keeps any others of that name. Panics if `name` is not a valid header name.
  ///
  /// CR, LF and other control characters in `value` become spaces, so a value cannot start another field.
  Headers& add(std::string_view name, std::string_view value);

  /// Removes any fields called `name`, and then adds one as `add` does.
  Headers& set(std::string_view name, std::string_view value);

  /// Removes every field called `name`.
  ///
  /// In a Request's headers, `remove` and `set` also remove names that differ only by `_` or `.` in place of `-`.
  /// Otherwise CGI, WSGI or PHP behind a proxy would mistake a client's `X_User` for the `X-User` that your middleware
  /// removed.
  Headers& remove(std::string_view name);

  /// Returns true if there are no fields.
  [[nodiscard]] bool empty() const noexcept { return begin() == end(); }

  /// Returns an iterator to the first field.
  [[nodiscard]] Iterator begin() const noexcept { return Iterator(lines_); }

  /// Returns the iterator that follows the last field.
  [[nodiscard]] Iterator end() const noexcept { return {}; }

 private:
  friend struct detail::HeadersAccess;

  void adopt(detail::Buffer lines);
  void strike(std::optional<std::string_view> name);

  // The fields are kept as they are on the wire, so a request's need no parsing and a response's no formatting.
  std::string_view lines_;  // in owned_, in a constant, or in a request's buffer
  detail::Buffer owned_;
  // Only a Request's headers have this. They free no buffer and move no line: one that is removed is struck out.
  std::forward_list<detail::Buffer>* outgrown_ = nullptr;
};

}  // namespace dunlin::http

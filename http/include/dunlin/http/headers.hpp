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

/// How many milliseconds the caller will wait. `Client` sends it, and it shortens the request's Context in a server.
inline constexpr std::string_view timeout_header = "X-Timeout-Ms";

struct Field {
  std::string_view name;
  std::string_view value;

  friend bool operator==(const Field&, const Field&) = default;
};

/// Header fields, in order. Names match in any case. The views of a Request's headers last as long as the Request does,
/// whatever is changed. For other Headers, as for a `std::string`, a change may invalidate the views.
class Headers {
 public:
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Field;
    using difference_type = std::ptrdiff_t;

    Iterator() noexcept = default;

    Field operator*() const noexcept { return field_; }
    const Field* operator->() const noexcept { return &field_; }
    Iterator& operator++() noexcept;
    Iterator operator++(int) noexcept {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator& other) const noexcept { return field_.name.data() == other.field_.name.data(); }

   private:
    friend class Headers;
    explicit Iterator(std::string_view lines) noexcept : rest_(lines) { ++*this; }

    std::string_view rest_;
    Field field_;
  };

  Headers() noexcept = default;
  Headers(std::initializer_list<Field> fields);
  Headers(const Headers& other) : Headers() { *this = other; }
  Headers(Headers&& other) noexcept { *this = std::move(other); }
  Headers& operator=(const Headers& other);
  Headers& operator=(Headers&& other) noexcept;
  ~Headers() = default;

  /// The first value of `name`.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const& noexcept;
  [[nodiscard]] std::vector<std::string_view> all(std::string_view name) const&;
  [[nodiscard]] bool contains(std::string_view name) const noexcept { return get(name).has_value(); }

  /// A temporary gives copies, since views would outlive it.
  [[nodiscard]] std::optional<std::string> get(std::string_view name) const&& {
    return std::optional<std::string>(get(name));
  }
  [[nodiscard]] std::vector<std::string> all(std::string_view name) const&& {
    const std::vector<std::string_view> values = all(name);
    return {values.begin(), values.end()};
  }

  /// Whether `add` would take it.
  [[nodiscard]] static bool is_name(std::string_view name) noexcept;

  /// Adds a field. CR, LF and other control characters in `value` become spaces, so it cannot start another field.
  /// Panics if `name` is not a token.
  Headers& add(std::string_view name, std::string_view value);
  /// The same, in place of any fields of that name.
  Headers& set(std::string_view name, std::string_view value);

  /// In a Request's headers, this and `set` also remove twins of the name that have "_" or "." in place of "-". Behind
  /// a proxy, CGI, WSGI and PHP would take a caller's "X_User" for the "X-User" that middleware has removed.
  Headers& remove(std::string_view name);

  [[nodiscard]] bool empty() const noexcept { return begin() == end(); }
  [[nodiscard]] Iterator begin() const noexcept { return Iterator(lines_); }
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

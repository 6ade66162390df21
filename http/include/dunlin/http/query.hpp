/// @file
/// `Query`: the names and values of a query string, a form or a request's cookies.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::http {

/// The decoded parameters of a query string or a form, or a request's cookies, in order. A name may appear more than
/// once.
class Query {
 public:
  /// One name and its value.
  struct Parameter {
    std::string name;   ///< The decoded name.
    std::string value;  ///< The decoded value, which is empty if no `=` followed the name.
  };

  /// Makes an empty list.
  Query() noexcept = default;

  /// Parses text such as `a=1&b=x+y`, as browsers write it. It never fails: `+` is a space, and a stray `%` stands for
  /// itself.
  explicit Query(std::string_view encoded);

  /// Returns the first value of `name`, or nothing if there is none.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const& noexcept;

  /// Returns every value of `name`, in order.
  [[nodiscard]] std::vector<std::string_view> all(std::string_view name) const&;

  /// Returns true if there is a parameter called `name`.
  [[nodiscard]] bool contains(std::string_view name) const noexcept { return get(name).has_value(); }

  /// Returns a copy of the first value of `name`, because a view would outlive this temporary Query.
  [[nodiscard]] std::optional<std::string> get(std::string_view name) const&& {
    return std::optional<std::string>(get(name));
  }

  /// Returns copies of every value of `name`, because views would outlive this temporary Query.
  [[nodiscard]] std::vector<std::string> all(std::string_view name) const&& {
    const std::vector<std::string_view> values = all(name);
    return {values.begin(), values.end()};
  }

  /// Adds a parameter at the end. Pass the name and the value without encoding them.
  Query& add(std::string name, std::string value);

  /// Returns the parameters encoded for a URL or a form, such as `a=1&b=x%20y`.
  [[nodiscard]] std::string encode() const;

  /// Returns true if there are no parameters.
  [[nodiscard]] bool empty() const noexcept { return parameters_.empty(); }

  /// Returns the number of parameters, counting each repeat of a name.
  [[nodiscard]] std::size_t size() const noexcept { return parameters_.size(); }

  /// Returns an iterator to the first Parameter.
  [[nodiscard]] auto begin() const noexcept { return parameters_.begin(); }

  /// Returns the iterator that follows the last Parameter.
  [[nodiscard]] auto end() const noexcept { return parameters_.end(); }

 private:
  std::vector<Parameter> parameters_;
};

}  // namespace dunlin::http

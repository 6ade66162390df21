#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::http {

/// The decoded parameters of a query string or a form, or a request's cookies, in order.
class Query {
 public:
  struct Parameter {
    std::string name;
    std::string value;  // empty if the name had no "="
  };

  Query() noexcept = default;

  /// Parses "a=1&b=x+y" as browsers write it. Nothing is an error: "+" is a space, and a stray "%" is itself.
  explicit Query(std::string_view encoded);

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

  Query& add(std::string name, std::string value);
  /// "a=1&b=x%20y", for a URL or a form.
  [[nodiscard]] std::string encode() const;

  [[nodiscard]] bool empty() const noexcept { return parameters_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return parameters_.size(); }
  [[nodiscard]] auto begin() const noexcept { return parameters_.begin(); }
  [[nodiscard]] auto end() const noexcept { return parameters_.end(); }

 private:
  std::vector<Parameter> parameters_;
};

}  // namespace dunlin::http

#include <dunlin/http/query.hpp>

#include "message/syntax.hpp"

namespace dunlin::http {
namespace {

std::string decode(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return detail::percent_decode(spaced);
}

}  // namespace

Query::Query(std::string_view encoded) {
  while (!encoded.empty()) {
    std::string_view pair = detail::take_until(encoded, '&');
    if (pair.empty()) continue;
    const std::string_view name = detail::take_until(pair, '=');
    parameters_.push_back({.name = decode(name), .value = decode(pair)});
  }
}

std::optional<std::string_view> Query::get(std::string_view name) const& noexcept {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  if (found == parameters_.end()) return std::nullopt;
  return found->value;
}

std::vector<std::string_view> Query::all(std::string_view name) const& {
  std::vector<std::string_view> values;
  for (const Parameter& parameter : parameters_) {
    if (parameter.name == name) values.emplace_back(parameter.value);
  }
  return values;
}

Query& Query::add(std::string name, std::string value) {
  parameters_.push_back({std::move(name), std::move(value)});
  return *this;
}

std::string Query::encode() const {
  std::string encoded;
  for (const auto& [name, value] : parameters_) {
    if (!encoded.empty()) encoded += '&';
    encoded += detail::percent_encode(name, "") + '=' + detail::percent_encode(value, "");
  }
  return encoded;
}

}  // namespace dunlin::http

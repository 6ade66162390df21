// What a program that uses JSON finds if it has not included <dunlin/http/json.hpp>. Each loses to the real function.
#pragma once

#include <dunlin/detail/mistake.hpp>
#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include <concepts>
#include <initializer_list>
#include <string_view>

namespace dunlin::http {
namespace detail {

struct Anything {
  Anything(const auto& value);
  Anything(std::initializer_list<Anything> values);
};

}  // namespace detail

template <class = void>
DUNLIN_MISTAKE("add #include <dunlin/http/json.hpp>")
Response json(detail::Anything value, int status = 200);

template <std::default_initializable T, class... None>
DUNLIN_MISTAKE("add #include <dunlin/http/json.hpp>")
Result<T> read_json(Request& request, None...);

template <std::default_initializable T, class... None>
DUNLIN_MISTAKE("add #include <dunlin/http/json.hpp>")
Result<T> parse_json(std::string_view text, None...);

}  // namespace dunlin::http

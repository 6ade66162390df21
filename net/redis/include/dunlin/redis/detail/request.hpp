// Commands as the server reads them. Every argument goes with its length, so no text can become another command.
#pragma once

#include <dunlin/redis/value.hpp>

#include <ranges>

namespace dunlin::redis::detail {

template <class T>
concept Text = std::convertible_to<const T&, std::string_view>;

template <class T>
concept Binary = std::ranges::contiguous_range<T> && (std::same_as<std::ranges::range_value_t<T>, std::byte> ||
                                                      std::same_as<std::ranges::range_value_t<T>, unsigned char> ||
                                                      std::same_as<std::ranges::range_value_t<T>, char>);

/// Calls `use` with the text of each argument that `value` stands for.
template <class T>
void for_each_argument(const T& value, auto&& use) {
  if constexpr (Text<T>) {
    use(std::string_view(value));
  } else if constexpr (Binary<T>) {
    use(std::string_view(reinterpret_cast<const char*>(std::ranges::data(value)), std::ranges::size(value)));
  } else if constexpr (std::same_as<T, char>) {
    use(std::string_view(&value, 1));
  } else if constexpr (std::is_arithmetic_v<T>) {
    use(fmt::to_string(+value));
  } else if constexpr (Pair<T>) {
    for_each_argument(value.first, use);
    for_each_argument(value.second, use);
  } else {
    static_assert(std::ranges::forward_range<const T>,
                  "a command's argument must be text, bytes, a number, a pair or a container");
    for (const auto& each : value) for_each_argument(each, use);
  }
}

void append_header(std::string& request, char kind, std::size_t size);

template <class... Arguments>
void append_command(std::string& request, const Arguments&... arguments) {
  std::size_t count = 0;
  (for_each_argument(arguments, [&count](std::string_view /*text*/) { ++count; }), ...);
  append_header(request, '*', count);
  const auto append = [&request](std::string_view text) {
    append_header(request, '$', text.size());
    request.append(text).append("\r\n");
  };
  (for_each_argument(arguments, append), ...);
}

template <class... Arguments>
std::string encode(const Arguments&... arguments) {
  constexpr std::size_t usual_size = 96;
  std::string request;
  request.reserve(usual_size);
  append_command(request, arguments...);
  return request;
}

}  // namespace dunlin::redis::detail

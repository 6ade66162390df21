// What a program may rely on. Add to these files with each new name; a change to what is here breaks someone,
// and needs an upgrade step in CHANGELOG.md.
#pragma once

#include <dunlin/core.hpp>

#include <concepts>

/// Says that the expression compiles, and has this type.
#define PIN(expression, ...) static_assert(std::same_as<decltype(expression), __VA_ARGS__>)

namespace test::api {

using namespace dunlin;

template <class T>
T& a();

template <class T>
concept MoveOnly = std::movable<T> && !std::copyable<T>;

using Text = std::string_view;
using Bytes = std::span<char>;
using Size = std::size_t;

// None of these is defined: they stand only in expressions that are not evaluated.
const Context& context();
void routine();
Result<> task(const Context&);
Result<int> job(const Context&);

}  // namespace test::api

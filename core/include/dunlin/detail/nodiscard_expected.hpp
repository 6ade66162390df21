// Makes `std::expected<T, Error>` a `[[nodiscard]]` type, which the standard library's template is not.
//
// An alias cannot carry the attribute, and a class of our own would not be a `std::expected`. A program may specialize
// a standard template for its own types, so this one does. It inherits all its behaviour from the standard library's
// `expected` for a twin of Error, and restates only the constructors and the members that would show the twin.
#pragma once

#include <dunlin/core/error.hpp>
#include <dunlin/detail/mistake.hpp>

#include <concepts>
#include <expected>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace dunlin::detail {

struct HeldError : Error {
  using Error::Error;
  HeldError(const Error& error) noexcept : Error(error) {}
  HeldError(Error&& error) noexcept : Error(std::move(error)) {}
};

/// What DUNLIN_TRY returns. It has this name because the compiler prints the name when a function returns something
/// else.
// NOLINTBEGIN(readability-identifier-naming, *-special-member-functions)
struct DUNLIN_TRY_needs_its_function_to_return_Result : std::unexpected<Error> {
  using Tried = DUNLIN_TRY_needs_its_function_to_return_Result;

  explicit DUNLIN_TRY_needs_its_function_to_return_Result(Error error) noexcept
      : std::unexpected<Error>(std::move(error)) {}

  /// Only a function whose return type is deduced would move one.
  DUNLIN_MISTAKE(
      "DUNLIN_TRY returns from this lambda, so give the lambda a return type, such as -> Result<> or -> "
      "Result<http::Response>")
  DUNLIN_TRY_needs_its_function_to_return_Result(Tried&&) noexcept;

  Tried&& leave() && noexcept { return std::move(*this); }
};
// NOLINTEND(readability-identifier-naming, *-special-member-functions)

using Tried = DUNLIN_TRY_needs_its_function_to_return_Result;

template <class Tag>
concept ExpectedTag = std::same_as<Tag, std::in_place_t> || std::same_as<Tag, std::unexpect_t>;

}  // namespace dunlin::detail

template <>
struct fmt::formatter<dunlin::detail::HeldError> : fmt::formatter<dunlin::Error> {};

// NOLINTBEGIN(readability-identifier-naming, bugprone-forwarding-reference-overload)
template <class T>
class [[nodiscard]] std::expected<T, dunlin::Error> : public std::expected<T, dunlin::detail::HeldError> {
  using Base = std::expected<T, dunlin::detail::HeldError>;
  using Value = std::conditional_t<std::is_void_v<T>, expected, T>;  // what a braced list makes

 public:
  expected() = default;
  expected(dunlin::detail::Tried&& tried) noexcept : Base(std::unexpect, std::move(tried).error()) {}

  // These are not inherited, because g++ 12 would drop their `explicit`, and a failed Result<> would become a
  // Result<bool> that holds false.
  template <class From = Value>
    requires(!std::same_as<std::remove_cvref_t<From>, expected> && std::is_constructible_v<Base, From>)
  explicit(!std::is_convertible_v<From, Base>)
      expected(From&& from) noexcept(std::is_nothrow_constructible_v<Base, From>)
      : Base(std::forward<From>(from)) {}

  template <dunlin::detail::ExpectedTag Tag, class First, class... Rest>
  explicit expected(Tag tag, First&& first, Rest&&... rest)
      : Base(tag, std::forward<First>(first), std::forward<Rest>(rest)...) {}

  template <class Element, class... Rest>
  explicit expected(std::in_place_t tag, std::initializer_list<Element> list, Rest&&... rest)
      : Base(tag, list, std::forward<Rest>(rest)...) {}

  template <class From = Value>
    requires(!std::same_as<std::remove_cvref_t<From>, expected> && std::is_assignable_v<Base&, From>)
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  expected& operator=(From&& from) {
    Base::operator=(std::forward<From>(from));
    return *this;
  }

  [[nodiscard]] dunlin::Error& error() & noexcept { return Base::error(); }
  [[nodiscard]] const dunlin::Error& error() const& noexcept { return Base::error(); }
  [[nodiscard]] dunlin::Error&& error() && noexcept { return std::move(Base::error()); }

  decltype(auto) value() & { return *checked(*this); }
  decltype(auto) value() const& { return *checked(*this); }
  decltype(auto) value() && { return *std::move(checked(*this)); }

  // The inherited ones would be ambiguous with their own reversed forms.
  template <std::same_as<expected> Self, class Other>
  friend bool operator==(const Self& self, const Other& other) {
    return as_base(self) == as_base(other);
  }

 private:
  template <class Other>
  static const Other& as_base(const Other& other) noexcept {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter)
    return other;
  }

  template <class U>
  static const std::expected<U, dunlin::detail::HeldError>& as_base(
      const std::expected<U, dunlin::Error>& other) noexcept {
    return other;
  }

  template <class Self>
  static Self& checked(Self& self) {
    if (!self) throw std::bad_expected_access<dunlin::Error>(self.error());
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter)
    return self;
  }
};
// NOLINTEND(readability-identifier-naming, bugprone-forwarding-reference-overload)

// Makes g++ 12 refuse `Pair{first(), DUNLIN_TRY(second())}`.
//
// g++ destroys the members that a braced list has already built only if an exception leaves the list, and not if a
// `return` does. No macro can mend that, and no grammar tells a list's element from any other initializer. But g++
// tries to fold each element to a constant, more leniently than it folds anything else; and it instantiates a constexpr
// function when it first folds a call of it. So each use of the macro begins with a call that only the lenient fold
// gets through, and a check at the end of the file asks whether that happened.
//
// It cannot see a use that follows something which is not constant within the element, as in `{a, f(DUNLIN_TRY(b))}`.
// It depends on the insides of one release, and so is for that release alone.
#pragma once

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ == 12

#include <source_location>
#include <string_view>
#include <type_traits>

namespace dunlin::detail::braces {

/// What can be known of one use of the macro.
enum class Fact { was_folded, is_excused, is_built };

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
template <int use, Fact fact>
struct Question {
  friend auto is_known(Question);
};
#pragma GCC diagnostic pop

/// Instantiating this defines the Question's function, and so makes a call of that valid from then on.
template <int use, Fact fact>
struct Record {
  friend auto is_known(Question<use, fact>) {}
};

/// It is not constexpr, so only the lenient fold can read it.
inline const double gate = 1;

// Unless a fold calls them, these three are instantiated at the end of the file, after `check`.

template <int use>
[[gnu::always_inline]] constexpr void on_lenient_fold() noexcept {
  // A later fold, of a whole lambda say, tells nothing of where the use stands.
  if constexpr (!requires { is_known(Question<use, Fact::is_built>()); }) {
    static_assert(sizeof(Record<use, Fact::was_folded>) != 0);
  }
}

/// Before it folds the initializer of a `const int` or of a reference, g++ instantiates all that this mentions.
template <int use>
constexpr void on_variable() noexcept {
  static_assert(sizeof(Record<use, Fact::is_excused>) != 0);
}

/// g++ folds the argument of `source_location::current` only once the enclosing expression has been built.
template <int use>
constexpr const void* on_built(const void* location) noexcept {
  static_assert(sizeof(Record<use, Fact::is_built>) != 0);
  return location;
}

/// The arguments of a constexpr constructor get the lenient fold too. `std::string text(DUNLIN_TRY(req.body()))` has no
/// other spelling that is as short, and does no harm.
template <int use, class Tried>
struct ExcuseView
    : std::conditional_t<std::is_same_v<typename std::remove_cvref_t<Tried>::value_type, std::string_view>,
                         Record<use, Fact::is_excused>, std::false_type> {};

template <int use>
void check() noexcept {
  static_assert(
      !requires { is_known(Question<use, Fact::was_folded>()); } ||
          requires { is_known(Question<use, Fact::is_excused>()); },
      "g++ 12 may leak what is around this DUNLIN_TRY: first give its value a name, as in `auto x = DUNLIN_TRY(...);`");
}

bool mention(void (*)(), void (*)()) noexcept;  // never called

template <int use>
[[gnu::always_inline]] constexpr void probe(const double* the_gate, bool /*stops_other_folds*/,
                                            bool /*mentions*/) noexcept {
  if (*the_gate > 0) on_lenient_fold<use>();
}

}  // namespace dunlin::detail::braces

#define DUNLIN_DETAIL_PROBE(use)                                                        \
  ::dunlin::detail::braces::probe<use>(                                                 \
      &::dunlin::detail::braces::gate, ::dunlin::detail::braces::gate > 0,              \
      false && ::dunlin::detail::braces::mention(&::dunlin::detail::braces::check<use>, \
                                                 &::dunlin::detail::braces::on_variable<use>)),

// g++ folds only what might be constant. A `return` that comes first keeps it from seeing that the rest is not.
#define DUNLIN_DETAIL_INVITE_FOLD(use)                                                                           \
  while (false) {                                                                                                \
    (void)::std::source_location::current(::dunlin::detail::braces::on_built<use>(__builtin_source_location())); \
    return /* the function must return a Result */ ::dunlin::detail::Tried(::dunlin::Errc::closed);              \
  }

#define DUNLIN_DETAIL_EXCUSE_VIEW(use, tried) \
  static_assert(sizeof(::dunlin::detail::braces::ExcuseView<use, decltype(tried)>) != 0);

#else

#define DUNLIN_DETAIL_PROBE(use)
#define DUNLIN_DETAIL_INVITE_FOLD(use)
#define DUNLIN_DETAIL_EXCUSE_VIEW(use, tried)

#endif

/// @file
/// `DUNLIN_STRUCT`, which lists a struct's members and the rules for each. `<dunlin/http/json.hpp>` includes this.
#pragma once

#include <dunlin/detail/json_encode.hpp>

#include <boost/preprocessor/punctuation/remove_parens.hpp>
#include <boost/preprocessor/seq/enum.hpp>
#include <boost/preprocessor/seq/transform.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>

namespace dunlin::http::detail {

template <class T>
consteval void check_that_rules_can_hold() {
  static_assert(!ReadsItself<T> && !BoostJson<T>,
                "this type is read by a tag_invoke or by Boost, so it must check its own value");
}

/// A rule that suits a member of any type.
struct PlainRule {
  template <class T>
  void apply(FieldRules& rules) const {
    apply_to_any(rules);
  }
  void apply_to_any(FieldRules& rules) const;

  std::string FieldRules::* text_field = nullptr;
  std::string_view text = {};
  Source source = Source::usual;
  FieldRules::Presence presence = FieldRules::Presence::usual;
};

struct DefaultRule {
  template <class T>
  static void apply(FieldRules& rules) {
    rules.presence = FieldRules::Presence::defaulted;
  }
};

struct RangeRule {
  template <class T>
  void apply(FieldRules& rules) const {
    static_assert(JsonNumber<T>,
                  "range, at_least and at_most are for numbers: for a list of them, use each(range(...))");
    apply_to_number(rules, std::same_as<T, float>);
  }
  void apply_to_number(FieldRules& rules, bool is_float) const;

  std::optional<long double> least;
  std::optional<long double> most;
};

struct LengthRule {
  template <class T>
  void apply(FieldRules& rules) const {
    static_assert(JsonString<T> || JsonMap<T> || (JsonList<T> && !JsonTuple<T>),
                  "length is for strings, lists and maps");
    check_that_rules_can_hold<T>();
    rules.shortest = shortest;
    rules.longest = longest;
  }

  std::size_t shortest;
  std::size_t longest;
};

struct PatternRule {
  template <class T>
  void apply(FieldRules& rules) const {
    static_assert(JsonString<T>, "pattern is for strings: for a list of them, use each(pattern(...))");
    check_that_rules_can_hold<T>();
    compile(rules);
  }
  void compile(FieldRules& rules) const;

  std::string_view expression;
};

template <bool are_numbers>
struct ChoiceRule {
  template <class T>
  void apply(FieldRules& rules) const {
    static_assert(are_numbers ? std::integral<T> : JsonString<T>,
                  "one_of takes strings for a string, and integers for an integer");
    check_that_rules_can_hold<T>();
    rules.choices = choices;
  }

  std::vector<std::string> choices;
};

template <class... Rule>
struct EachRule {
  template <class T>
  void apply(FieldRules& rules) const {
    check_that_rules_can_hold<T>();
    FieldRules& inner = rules.of_items.emplace_back();
    if constexpr (JsonMap<T>) {
      apply_all<Present<typename T::mapped_type>>(inner);
    } else {
      static_assert(JsonList<T>, "each is for lists and maps");
      apply_all<Present<std::ranges::range_value_t<T>>>(inner);
    }
  }
  template <class Item>
  void apply_all(FieldRules& inner) const {
    std::apply([&](const Rule&... rule) { (rule.template apply<Item>(inner), ...); }, held);
  }

  std::tuple<Rule...> held;
};

template <class Struct, class Member, class Owner, class... Rule>
void add_rules(std::vector<FieldRules>& all, const char* name, [[maybe_unused]] Member Owner::* member,
               const Rule&... rule) {
  FieldRules& rules = all.emplace_back();
  rules.name = name;
  (rule.template apply<Present<Member>>(rules), ...);
  if constexpr (OneOf<DefaultRule, Rule...> && !std::same_as<Present<Member>, Secret>)
    rules.default_json = encode_json_text(Struct{}.*member);
}

}  // namespace dunlin::http::detail

namespace dunlin::http {

/// The JSON Schema of a type that has its own `tag_invoke`, for the OpenAPI document. Specialize it for your type:
///
/// ```cpp
/// template <>
/// inline constexpr std::string_view http::json_schema<Email> = R"({"type": "string", "format": "email"})";
/// ```
template <class T>
inline constexpr std::string_view json_schema = "{}";

}  // namespace dunlin::http

/// The rules that `DUNLIN_STRUCT` takes. Inside it, you write them without the namespace.
///
/// A rule for a `std::optional` applies to its value, if it has one.
namespace dunlin::rule {

/// The member may be left out, and then keeps the value that the struct gives it. The schema shows that value.
[[maybe_unused]] inline constexpr http::detail::DefaultRule defaulted;

/// The member must be given, even if it is a `std::optional`, or a setting for `load_config`.
[[maybe_unused]] inline constexpr http::detail::PlainRule required{.presence =
                                                                       http::detail::FieldRules::Presence::required};

/// The number must be from `least` to `most`.
constexpr http::detail::RangeRule range(long double least, long double most) noexcept {
  return {least, most};
}

/// The number must not be below `least`.
constexpr http::detail::RangeRule at_least(long double least) noexcept {
  return {least, std::nullopt};
}

/// The number must not be above `most`.
constexpr http::detail::RangeRule at_most(long double most) noexcept {
  return {std::nullopt, most};
}

/// The string must have from `shortest` to `longest` characters, or the list or the map that many items.
constexpr http::detail::LengthRule length(std::size_t shortest, std::size_t longest = SIZE_MAX) noexcept {
  return {shortest, longest};
}

/// Some part of the string must match the regular expression, as in JSON Schema. Write `^` and `$` to match all of it.
///
/// A match can take quadratic time, so the string may have at most 4,096 characters, unless `length` gives a limit.
constexpr http::detail::PatternRule pattern(std::string_view expression) noexcept {
  return {expression};
}

/// The string or the integer must be one of `choices`. For a set that your code acts on, a described enum is better.
template <class... Choice>
auto one_of(const Choice&... choices) {
  return http::detail::ChoiceRule<(std::integral<Choice> && ...)>{{fmt::format("{}", choices)...}};
}

/// Each item of the list, or each value of the map, must keep these rules: `each(length(1, 20))`.
template <class... Rule>
http::detail::EachRule<Rule...> each(Rule... rules) {
  return {{std::move(rules)...}};
}

/// Gives the member another name in JSON, in queries and in settings: `named("createdAt")`.
constexpr http::detail::PlainRule named(std::string_view name) noexcept {
  return {.text_field = &http::detail::FieldRules::name, .text = name};
}

/// Explains the member, in the OpenAPI document and in `--help`.
constexpr http::detail::PlainRule about(std::string_view text) noexcept {
  return {.text_field = &http::detail::FieldRules::description, .text = text};
}

/// A typed endpoint takes the member from the query, whatever the request's method.
[[maybe_unused]] inline constexpr http::detail::PlainRule from_query{.source = http::detail::Source::query};

/// A typed endpoint takes the member from the header `name`.
constexpr http::detail::PlainRule from_header(std::string_view name) noexcept {
  return {&http::detail::FieldRules::name_at_source, name, http::detail::Source::header};
}

/// A typed endpoint takes the member from the cookie `name`.
constexpr http::detail::PlainRule from_cookie(std::string_view name) noexcept {
  return {&http::detail::FieldRules::name_at_source, name, http::detail::Source::cookie};
}

/// A typed endpoint reads the whole body into this member. Its other members then come from the path or the query.
[[maybe_unused]] inline constexpr http::detail::PlainRule from_body{.source = http::detail::Source::whole_body};

/// `load_config` reads the setting from this environment variable, in place of the usual one: `from_env("PORT")`.
constexpr http::detail::PlainRule from_env(std::string_view variable) noexcept {
  return {.text_field = &http::detail::FieldRules::variable, .text = variable};
}

}  // namespace dunlin::rule

/// @cond
#define DUNLIN_DETAIL_APPLY(macro, ...) macro(__VA_ARGS__)
#define DUNLIN_DETAIL_FIRST(first, ...) first
#define DUNLIN_DETAIL_NAME(step, type, member) DUNLIN_DETAIL_APPLY(DUNLIN_DETAIL_FIRST, BOOST_PP_REMOVE_PARENS(member))
#define DUNLIN_DETAIL_ADD(type, name, ...) \
  ::dunlin::http::detail::add_rules<type>(dunlin_made, #name, &type::name __VA_OPT__(, ) __VA_ARGS__)
#define DUNLIN_DETAIL_RULES(step, type, member) \
  DUNLIN_DETAIL_APPLY(DUNLIN_DETAIL_ADD, type, BOOST_PP_REMOVE_PARENS(member))
#define DUNLIN_DETAIL_EACH(macro, type, ...) \
  BOOST_PP_SEQ_ENUM(BOOST_PP_SEQ_TRANSFORM(macro, type, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__)))
/// @endcond

/// Lists the members of a struct, as `BOOST_DESCRIBE_STRUCT` does, with rules for any of them. Put it after the struct,
/// in the same namespace.
///
/// ```cpp
/// struct NewOrder {
///   std::string item;
///   int count = 1;
///   std::optional<std::string> note;
/// };
/// DUNLIN_STRUCT(NewOrder, (item, length(1, 40)), (count, defaulted, range(1, 100)), note)
/// ```
///
/// The rules are in `dunlin::rule`. They are checked whenever the struct is read: from JSON, by a typed endpoint, or by
/// `load_config`. A rule that makes no sense, such as a malformed pattern, panics when the struct is first used.
#define DUNLIN_STRUCT(type, ...)                                                                                       \
  BOOST_DESCRIBE_STRUCT(type, (), (DUNLIN_DETAIL_EACH(DUNLIN_DETAIL_NAME, type, __VA_ARGS__)))                         \
  [[maybe_unused]] inline const std::vector<::dunlin::http::detail::FieldRules>& dunlin_rules_of(type** /*tag*/) {     \
    using ::dunlin::rule::defaulted, ::dunlin::rule::required, ::dunlin::rule::range, ::dunlin::rule::at_least,        \
        ::dunlin::rule::at_most, ::dunlin::rule::length, ::dunlin::rule::pattern, ::dunlin::rule::one_of,              \
        ::dunlin::rule::each, ::dunlin::rule::named, ::dunlin::rule::about, ::dunlin::rule::from_query,                \
        ::dunlin::rule::from_header, ::dunlin::rule::from_cookie, ::dunlin::rule::from_body, ::dunlin::rule::from_env; \
    static const auto* const dunlin_all = []() __attribute__((cold)) {                                                 \
      std::vector<::dunlin::http::detail::FieldRules> dunlin_made;                                                     \
      DUNLIN_DETAIL_EACH(DUNLIN_DETAIL_RULES, type, __VA_ARGS__);                                                      \
      return new auto(std::move(dunlin_made));                                                                         \
    }();                                                                                                               \
    return *dunlin_all;                                                                                                \
  }

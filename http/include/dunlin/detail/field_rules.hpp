// What DUNLIN_STRUCT has said of one member. Reading, writing, schemas and settings all go by it.
#pragma once

#include <dunlin/detail/json_traits.hpp>

#include <functional>
#include <string>
#include <vector>

namespace dunlin::http::detail {

/// Where a typed endpoint finds a member.
enum class Source : std::uint8_t { usual, path, query, header, cookie, whole_body, body };

struct FieldRules {
  enum class Presence : std::uint8_t { usual, defaulted, required };

  struct Bound {
    long double value;  // which holds any 64-bit integer
    std::string text;
  };

  std::string name = {};
  std::string description = {};
  Presence presence = Presence::usual;
  std::string default_json = {};

  Source source = Source::usual;
  std::string name_at_source = {};  // of a header or a cookie
  std::string variable = {};        // of the environment

  std::optional<Bound> least = {};
  std::optional<Bound> most = {};
  std::size_t shortest = 0;
  std::size_t longest = SIZE_MAX;
  std::string pattern = {};
  std::function<bool(std::string_view)> matches = {};
  std::vector<std::string> choices = {};  // strings as they are, or numbers in decimal
  std::vector<FieldRules> of_items = {};  // one or none
};

/// Returns a member's rules, which last for ever.
using RulesGetter = const FieldRules& (*)();

/// The member's place among those that `T` itself lists, or their number.
template <class T, class Member>
inline constexpr std::size_t place_in = []<template <class...> class List, class... Each>(List<Each...>) {
  constexpr std::array<std::string_view, sizeof...(Each)> names = {Each::name...};
  return static_cast<std::size_t>(std::find(names.begin(), names.end(), Member::name) - names.begin());
}(boost::describe::describe_members<T, boost::describe::mod_public>());

/// A list of the struct that has the member's rules, which is `T` or one of its described bases; or an empty list.
template <class T, class Member>
constexpr auto find_rule_holder() {
  using namespace boost::describe;
  using namespace boost::mp11;
  if constexpr (place_in<T, Member> == mp_size<describe_members<T, mod_public>>::value) {
    return []<template <class...> class List, class... Base>(List<Base...>) {
      return mp_append<mp_list<>, decltype(find_rule_holder<typename Base::type, Member>())...>();
    }(describe_bases<T, mod_public>());
  } else if constexpr (requires(T** tag) { dunlin_rules_of(tag); }) {
    return mp_list<T>();
  } else {
    return mp_list<>();
  }
}

template <class T, class Member>
concept HasRules = !boost::mp11::mp_empty<decltype(find_rule_holder<T, Member>())>::value;

template <class T, class Member>
const FieldRules& rules_of() {
  using Holder = boost::mp11::mp_front<decltype(find_rule_holder<T, Member>())>;
  return dunlin_rules_of(static_cast<Holder**>(nullptr))[place_in<Holder, Member>];
}

/// What is known of a member, whatever its type.
struct MemberInfo {
  template <class T, class Member>
  static consteval MemberInfo of() {
    MemberInfo info{.declared_name = Member::name, .is_optional = JsonOptional<TypeOfMember<Member>>};
    if constexpr (HasRules<T, Member>) info.get_rules = rules_of<T, Member>;
    return info;
  }

  [[nodiscard]] const FieldRules* rules() const { return get_rules != nullptr ? &get_rules() : nullptr; }
  [[nodiscard]] std::string_view name() const { return get_rules != nullptr ? get_rules().name : declared_name; }
  [[nodiscard]] bool is_required() const {
    const auto presence = get_rules != nullptr ? get_rules().presence : FieldRules::Presence::usual;
    return presence == FieldRules::Presence::usual ? !is_optional : presence == FieldRules::Presence::required;
  }

  std::string_view declared_name = {};
  bool is_optional = false;
  RulesGetter get_rules = nullptr;
};

}  // namespace dunlin::http::detail

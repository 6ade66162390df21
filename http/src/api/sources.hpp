// What the binder and the OpenAPI document must agree on.
#pragma once

#include <dunlin/detail/json_parts.hpp>

namespace dunlin::http::detail {

/// As OpenAPI has it.
constexpr std::string_view name_of(Source source) noexcept {
  switch (source) {
    case Source::path: return "path";
    case Source::query: return "query";
    case Source::header: return "header";
    case Source::cookie: return "cookie";
    default: return "body";
  }
}

inline Source source_by_rule(const MemberInfo& member) {
  if (member.declared_name.empty()) return Source::whole_body;
  return member.get_rules != nullptr ? member.get_rules().source : Source::usual;
}

inline std::string_view name_at_source(const MemberInfo& member) {
  const FieldRules* rules = member.rules();
  return rules != nullptr && !rules->name_at_source.empty() ? rules->name_at_source : member.name();
}

/// A list that is left out is empty, unless its rules forbid that.
inline bool is_required_parameter(const MemberReader& member) {
  const FieldRules* rules = member.info.rules();
  return member.info.is_required() &&
         (!member.text_form.is_list ||
          (rules != nullptr && (rules->shortest != 0 || rules->presence == FieldRules::Presence::required)));
}

}  // namespace dunlin::http::detail

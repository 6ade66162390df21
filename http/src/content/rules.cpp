#include "content/rules.hpp"

#include <dunlin/http/fields.hpp>

#include <fmt/ranges.h>

#include <cmath>
#include <stdexcept>

namespace dunlin::http::detail {
namespace {

std::string spell_number(long double number) {
  return number == std::floor(number) && std::abs(number) <= 0x1p64L ? fmt::format("{:.0f}", number)
                                                                     : fmt::to_string(static_cast<double>(number));
}

Result<> check_length(std::size_t length, std::size_t longest, std::string_view unit, const JsonPath& path) {
  const std::size_t shortest = path.rules->shortest;
  if (length >= shortest && length <= longest) return {};
  const std::string amount = longest == SIZE_MAX   ? fmt::format("at least {}", shortest)
                             : shortest == 0       ? fmt::format("at most {}", longest)
                             : shortest == longest ? fmt::to_string(longest)
                                                   : fmt::format("from {} to {}", shortest, longest);
  return json_mismatch(
      &path, fmt::format("must have {} {}{}", amount, unit, amount.ends_with(" 1") || amount == "1" ? "" : "s"));
}

}  // namespace

void PlainRule::apply_to_any(FieldRules& rules) const {
  if (text_field != nullptr) rules.*text_field = text;
  if (source != Source::usual) rules.source = source;
  if (presence != FieldRules::Presence::usual) rules.presence = presence;
}

// A float that was read from the text of a bound must be within that bound.
void RangeRule::apply_to_number(FieldRules& rules, bool is_float) const {
  if (least && most && !(*least <= *most))
    throw std::invalid_argument(fmt::format("the range of the member {} is empty", rules.name));
  const auto bound = [is_float](long double value) {
    return FieldRules::Bound{is_float ? static_cast<float>(value) : value, spell_number(value)};
  };
  if (least) rules.least = bound(*least);
  if (most) rules.most = bound(*most);
}

std::size_t longest_string(const FieldRules& rules) noexcept {
  constexpr std::size_t longest_matched = 4096;
  return rules.matches && rules.longest == SIZE_MAX ? longest_matched : rules.longest;
}

Result<> check_number(long double number, const JsonPath& path) {
  const auto& [least, most] = std::tie(path.rules->least, path.rules->most);
  if ((least && number < least->value) || (most && number > most->value)) {
    return json_mismatch(&path, !most    ? "must be at least " + least->text
                                : !least ? "must be at most " + most->text
                                         : fmt::format("must be from {} to {}", least->text, most->text));
  }
  const std::vector<std::string>& choices = path.rules->choices;
  if (choices.empty() || std::ranges::find(choices, spell_number(number)) != choices.end()) return {};
  return json_mismatch(&path, fmt::format("must be one of {}", fmt::join(choices, ", ")));
}

Result<> check_string(std::string_view text, const JsonPath& path) {
  const FieldRules& rules = *path.rules;
  const auto characters = std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  DUNLIN_TRY(check_length(static_cast<std::size_t>(characters), longest_string(rules), "character", path));
  if (!rules.choices.empty() && std::ranges::find(rules.choices, text) == rules.choices.end())
    return json_mismatch(&path, fmt::format("must be one of \"{}\"", fmt::join(rules.choices, "\", \"")));
  if (rules.matches && !rules.matches(text)) return json_mismatch(&path, "must match the pattern " + rules.pattern);
  return {};
}

Result<> check_item_count(std::size_t count, const JsonPath* path) {
  return path != nullptr && path->rules != nullptr ? check_length(count, path->rules->longest, "item", *path)
                                                   : Result<>();
}

}  // namespace dunlin::http::detail

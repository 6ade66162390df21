// Boost.Regex, since std::regex recurses for each character, and has no limit on backtracking.
#include <dunlin/http/fields.hpp>

#include <boost/regex.hpp>
#include <boost/regex/pending/unicode_iterator.hpp>
#include <stdexcept>

namespace dunlin::http::detail {
namespace {

/// So that a character counts as one, however many bytes it has.
std::wstring widen(std::string_view utf8) {
  using Decoder = boost::u8_to_u32_iterator<const char*>;
  return {Decoder(utf8.begin()), Decoder(utf8.end())};
}

}  // namespace

void PatternRule::compile(FieldRules& rules) const {
  // As in JavaScript, `$` is only the very end, and `.` is no line break.
  constexpr auto syntax = boost::regex::ECMAScript | boost::regex::no_mod_m | boost::regex::no_mod_s;
  rules.pattern = expression;
  try {
    rules.matches = [compiled = boost::wregex(widen(expression), syntax)](std::string_view text) {
      try {
        return boost::regex_search(widen(text), compiled);
      } catch (const std::runtime_error&) {  // it has backtracked too much
        return false;
      }
    };
  } catch (const boost::regex_error&) {
    throw std::invalid_argument(fmt::format("the pattern of the member {} is malformed: {}", rules.name, expression));
  }
}

}  // namespace dunlin::http::detail

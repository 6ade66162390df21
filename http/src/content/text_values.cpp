// Text from a path, a query, a header or a setting is turned into JSON, so that one decoder and its rules serve for
// all.
#include <dunlin/detail/json_encode.hpp>
#include <dunlin/detail/json_parts.hpp>
#include <dunlin/http/number.hpp>

#include <charconv>
#include <cmath>

#include "core/internal/utf8.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

bool is_finite_number(std::string_view text) noexcept {
  constexpr std::size_t digits_that_fit = 19;
  if (!text.empty() && text.size() <= digits_that_fit && std::ranges::all_of(text, is_digit)) return true;
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && std::isfinite(number);
}

/// What does not fit its kind is written as a string, of which the decoder then complains.
void write_text(JsonWriter& out, std::string_view text, TextForm::Kind kind) {
  using enum TextForm::Kind;
  if (const std::string_view bare = kind == number ? bare_number(text) : ""; !bare.empty() && is_finite_number(bare)) {
    out.text += bare;
  } else if (kind == boolean && has_token("true,1,yes,on", trim(text))) {
    out.text += "true";
  } else if (kind == boolean && has_token("false,0,no,off", trim(text))) {
    out.text += "false";
  } else if (kind == json && JsonReader::open(text, nullptr) && !text.starts_with('\xEF')) {
    out.text += text;
  } else {
    out.string(kind == word ? trim(text) : text);
  }
}

}  // namespace

Result<> decode_texts(std::span<const std::string_view> texts, TextForm form, const JsonPath* path,
                      std::vector<JsonFault>* faults, FunctionRef<Result<>(JsonReader&)> decode) {
  using enum TextForm::Kind;
  if (form.kind == either) {
    Result<> as_string = decode_texts(texts, {string, form.is_list}, path, nullptr, decode);
    return as_string || decode_texts(texts, {json, form.is_list}, path, nullptr, decode) ? Result<>() : as_string;
  }
  JsonWriter out;
  if (form.is_list) out.text += '[';
  for (const std::string_view text : texts) {
    if (form.kind != number && !is_utf8(text)) return json_mismatch(path, "must be UTF-8");
    if (form.is_list) out.separate();
    write_text(out, text, form.kind);
  }
  if (form.is_list) out.text += ']';
  JsonReader reader = JsonReader::of_checked(out.text);
  reader.faults = faults;
  return decode(reader);
}

}  // namespace dunlin::http::detail

#include <dunlin/detail/json_encode.hpp>

#include <fmt/compile.h>

#include <cmath>

#include "content/time_text.hpp"
#include "core/internal/utf8.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

void append_escaped(std::string& text, std::string_view value) {
  constexpr std::string_view special = "\"\\\b\f\n\r\t";
  constexpr std::string_view letters = "\"\\bfnrt";
  for (const char each : value) {
    if (static_cast<unsigned char>(each) >= ' ' && each != '"' && each != '\\') {
      text += each;
    } else if (const std::size_t index = special.find(each); index != std::string_view::npos) {
      text += {'\\', letters[index]};
    } else {
      text += fmt::format("\\u{:04x}", int{each});
    }
  }
}

/// Boost would write 1234.5 as 1.2345E3, and NaN as something that is not JSON.
template <class Number>
void append_number(std::string& text, Number value) {
  std::array<char, 32> digits;
  std::isfinite(value) ? text.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value))
                       : text.append("null");
}

}  // namespace

// Most strings have nothing to escape or to scrub.
void JsonWriter::string(std::string_view value) {
  static constexpr Alphabet plain(" !#$%&'()*+,-./:;<=>?@[]^_`{|}~");
  text += '"';
  if (plain.spells(value)) {
    text += value;
  } else {
    is_utf8(value) ? append_escaped(text, value) : append_escaped(text, scrub_utf8(std::string(value)));
  }
  text += '"';
}

void JsonWriter::number(std::int64_t value) {
  append_number(text, value);
}

void JsonWriter::number(std::uint64_t value) {
  append_number(text, value);
}

void JsonWriter::number(float value) {
  append_number(text, value);
}

void JsonWriter::number(double value) {
  append_number(text, value);
}

void JsonWriter::moment(SplitTime time) {
  string(format_rfc3339(time));
}

void JsonWriter::date(std::chrono::year_month_day day) {
  string(format_day(day));
}

void JsonWriter::duration(std::chrono::duration<long double> length) {
  string(format_duration(length));
}

void JsonWriter::key(std::string_view name) {
  separate();
  string(name);
  text += ':';
}

void JsonWriter::make_key(std::size_t start) {
  if (text[start] != '"') {
    const std::string value = text.substr(start);
    text.resize(start);
    string(value);
  }
  text += ':';
}

void JsonWriter::tree(const boost::json::value& value) {
  using enum boost::json::kind;
  switch (value.kind()) {
    case null: return encode_json(*this, nullptr);
    case bool_: return encode_json(*this, value.get_bool());
    case int64: return number(value.get_int64());
    case uint64: return number(value.get_uint64());
    case double_: return number(value.get_double());
    case string: return this->string(value.get_string());
    case array: return encode_json(*this, std::span(value.get_array().begin(), value.get_array().end()));
    case object:
      text += '{';
      for (const boost::json::key_value_pair& member : value.get_object()) {
        key(member.key());
        tree(member.value());
      }
      text += '}';
  }
}

}  // namespace dunlin::http::detail

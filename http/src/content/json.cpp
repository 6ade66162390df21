#include <dunlin/http/json.hpp>

#include <array>
#include <boost/json/serializer.hpp>
#include <cmath>

#include "core/internal/log.hpp"
#include "core/internal/utf8.hpp"
#include "message/access.hpp"
#include "message/media_type.hpp"
#include "message/origin.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

/// A key may be the client's own, and any length.
constexpr std::size_t longest_quoted_key = 64;

std::string spell(const JsonPath& path) {
  const std::string outer = path.parent != nullptr ? spell(*path.parent) : "";
  if (path.index) return fmt::format("{}[{}]", outer, *path.index);
  return fmt::format("{}{}{}", outer, outer.empty() ? "" : ".", path.key.substr(0, longest_quoted_key));
}

/// Boost would write 1234.5 as 1.2345E3, and NaN as something that is not JSON; so it is given no doubles.
class JsonWriter {
 public:
  void write(const boost::json::value& value) {
    if (value.is_object()) return write_list('{', value.get_object(), '}');
    if (value.is_array()) return write_list('[', value.get_array(), ']');
    if (value.is_string()) return write_string(value.get_string());
    if (!value.is_double()) return write_leaf(&value);
    text += std::isfinite(value.get_double()) ? fmt::to_string(value.get_double()) : "null";
  }

  std::string text;
  bool may_not_be_utf8 = false;

 private:
  void write(const boost::json::key_value_pair& member) {
    write_string(member.key());
    text += ':';
    write(member.value());
  }

  template <class List>
  void write_list(char opening, const List& list, char closing) {
    text += opening;
    for (const auto& item : list) {
      if (&item != list.begin()) text += ',';
      write(item);
    }
    text += closing;
  }

  /// Most have nothing to escape or to scrub.
  void write_string(boost::json::string_view string) {
    static constexpr Alphabet plain(" !#$%&'()*+,-./:;<=>?@[]^_`{|}~");
    if (!plain.spells(string)) {
      may_not_be_utf8 = true;
      return write_leaf(string);
    }
    text += '"';
    text += string;
    text += '"';
  }

  template <class Leaf>
  void write_leaf(Leaf leaf) {
    if (!leaves_) leaves_.emplace();
    for (leaves_->reset(leaf); !leaves_->done();) text += leaves_->read(piece_.data(), piece_.size());
  }

  std::optional<boost::json::serializer> leaves_;
  std::array<char, 1024> piece_;
};

bool is_json_type(std::string_view field) {
  const std::string type = in_lower_case(without_parameters(field));
  return type == "application/json" ||
         (type.starts_with("application/") && type.ends_with("+json") && !type.contains(','));
}

}  // namespace

std::unexpected<Error> json_mismatch(const JsonPath* path, std::string_view complaint) {
  const std::string what = path == nullptr ? "JSON" : fmt::format("field \"{}\"", scrub_utf8(printable(spell(*path))));
  return dunlin::fail(std::errc::bad_message, fmt::format("the {} {}", what, complaint));
}

Result<std::string_view> json_body(http::Request& request) {
  if (request.method() == "POST" && !is_json_type(request.headers().get("Content-Type").value_or("")) &&
      is_cross_origin(request)) {
    return http::fail(415, "JSON from a page of another origin needs Content-Type: application/json");
  }
  return request.body();
}

http::Response json_response(const boost::json::value& value, int status) {
  JsonWriter writer;
  writer.write(value);
  if (writer.may_not_be_utf8) writer.text = scrub_utf8(std::move(writer.text));
  return {status, HeadersAccess::constant("Content-Type: application/json\r\n"), std::move(writer.text)};
}

}  // namespace dunlin::http::detail

#include <dunlin/detail/json_reader.hpp>

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>

#include "content/json_builder.hpp"
#include "message/access.hpp"

namespace dunlin::http::detail {
namespace {

/// Parsing, decoding and destroying each recurse, and this many levels leave a goroutine most of its stack.
constexpr std::size_t deepest_json = 64;

/// Boost holds each on a stack that doubles, and then in its container.
constexpr std::size_t bytes_per_value_of_tree = 3 * sizeof(boost::json::value);

std::unexpected<Error> bad_json(std::string why) {
  return dunlin::fail(std::errc::bad_message, std::move(why));
}

boost::json::parse_options json_options() noexcept {
  boost::json::parse_options options;
  options.max_depth = deepest_json;
  return options;
}

Result<> check_json(std::string_view text) {
  if (text.empty()) return bad_json("there is no JSON: the body is empty");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return bad_json("JSON must be UTF-8, not UTF-16");
  boost::json::basic_parser<JsonBuilder<NoStack>> parser(json_options());
  boost::system::error_code error;
  const std::string_view parsed = text.substr(0, parser.write_some(false, text.data(), text.size(), error));
  if (!error && parsed.size() < text.size()) error = boost::json::error::extra_data;
  if (!error) return {};
  if (error == boost::json::error::too_deep) {
    return bad_json(fmt::format("the JSON is nested more than {} deep", deepest_json));
  }
  return bad_json(fmt::format("the JSON is not valid at line {}, column {}: {}", std::ranges::count(parsed, '\n') + 1,
                              parsed.size() - parsed.rfind('\n'), error.message()));
}

boost::json::value build_tree(std::string_view checked) {
  boost::json::basic_parser<JsonBuilder<boost::json::value_stack>> parser(json_options());
  boost::system::error_code error;
  parser.write_some(false, checked.data(), checked.size(), error);
  if (error) throw boost::system::system_error(error);
  return parser.handler().stack.release();
}

constexpr bool is_json_separator(char each) noexcept {
  return each <= ' ' || each == ',' || each == ':';
}

/// Of the string that `text` starts with, quotes and all.
std::size_t string_length(std::string_view text) noexcept {
  for (std::size_t quote = 0;;) {
    quote = text.find('"', quote + 1);
    const std::size_t backslashes = quote - 1 - text.find_last_not_of('\\', quote - 1);
    if (backslashes % 2 == 0) return quote + 1;
  }
}

template <class T>
bool is_all_a_number(std::string_view text, T& number) noexcept {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

}  // namespace

Result<JsonReader> JsonReader::open(std::string_view text, http::Request* request) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  DUNLIN_TRY(check_json(text));
  return JsonReader(text, request);
}

JsonReader::JsonReader(std::string_view text, http::Request* request) noexcept
    : text_(text),
      rest_(text),
      request_(request),
      counted_before_(request != nullptr ? RequestAccess::parsed(*request).size() : 0),
      granted_(request != nullptr ? Allowance::uncounted : SIZE_MAX) {
  advance(0);
}

void JsonReader::advance(std::size_t count) noexcept {
  while (count != rest_.size() && is_json_separator(rest_[count])) ++count;
  rest_.remove_prefix(count);
}

JsonReader::Text JsonReader::take_text() noexcept {
  std::size_t size = 0;
  std::size_t values = 1;
  if (peek() == '"' || peek() == '[' || peek() == '{') {
    std::size_t depth = 0;
    do {
      const char each = rest_[size];
      size += each == '"' ? string_length(rest_.substr(size)) : 1;
      if (each == '[' || each == '{') ++depth;
      if (each == ']' || each == '}') --depth;
      if (each == '[' || each == '{' || each == ',' || each == ':') ++values;
    } while (depth != 0);
  } else {
    while (size != rest_.size() && !is_json_separator(rest_[size]) && rest_[size] != ']' && rest_[size] != '}') ++size;
  }
  const Text text{rest_.substr(0, size), values};
  advance(size);
  return text;
}

boost::json::value JsonReader::scalar() {
  const std::string_view text = take_text().bytes;
  switch (text.front()) {
    case 'n': return nullptr;
    case 't': return true;
    case 'f': return false;
    case '"':
    case '[':
    case '{': return boost::json::array();
    default: break;
  }
  if (std::int64_t number = 0; is_all_a_number(text, number) && text != "-0") return number;
  if (std::uint64_t number = 0; is_all_a_number(text, number)) return number;
  if (double number = 0; is_all_a_number(text, number)) return number;
  return build_tree(text);  // it is out of range
}

std::string_view JsonReader::string(std::string& scratch) {
  const std::string_view text = take_text().bytes;
  if (!text.contains('\\')) return text.substr(1, text.size() - 2);
  return scratch = std::string_view(build_tree(text).get_string());
}

Result<boost::json::value> JsonReader::tree() {
  const Text text = take_text();
  DUNLIN_TRY(count(text.bytes.size() + text.values * bytes_per_value_of_tree));
  return build_tree(text.bytes);
}

bool JsonReader::enter(char bracket) noexcept {
  if (peek() != bracket) return false;
  advance(1);
  return true;
}

bool JsonReader::has_more() noexcept {
  return !enter(']') && !enter('}');
}

bool JsonReader::go_back_to(std::string_view earlier, std::size_t counted_then) noexcept {
  constexpr std::size_t most_readings = 64;
  constexpr std::size_t least_counted_size = 1024;
  read_again_ += earlier.size() - rest_.size();
  if (read_again_ > most_readings * std::max(text_.size(), least_counted_size)) return false;
  rest_ = earlier;
  counted_ = counted_then;
  return true;
}

Result<> JsonReader::note(const Error& error) {
  const auto* fault = error.find_detail<JsonFault>();
  if (faults == nullptr || fault == nullptr || faults->size() >= most_faults) return dunlin::fail(error);
  faults->push_back(*fault);
  return {};
}

Result<> JsonReader::note_and_skip(const Error& error, std::string_view start) {
  DUNLIN_TRY(note(error));
  rest_ = start;
  skip();
  return {};
}

Result<> JsonReader::ask_for_more() {
  const std::size_t wanted = counted_ + Allowance::uncounted;
  if (counted_ > Allowance::largest_reservation() ||
      !RequestAccess::parsed(*request_).try_hold(counted_before_ + wanted)) {
    return dunlin::fail(Errc::full);
  }
  granted_ = wanted;
  return {};
}

// Each guess is at least twice the last, so the text is walked only a few times.
Result<> JsonReader::start_again() {
  const double share_walked = 1 - static_cast<double>(rest_.size()) / static_cast<double>(text_.size());
  const double guess = std::max(static_cast<double>(counted_) / share_walked, 2 * static_cast<double>(granted_));
  const auto most = static_cast<double>(Allowance::largest_reservation());
  granted_ = std::max(std::exchange(counted_, 0), static_cast<std::size_t>(std::min(guess, most)));
  if (faults != nullptr) faults->clear();
  read_again_ = 0;
  rest_ = text_;
  advance(0);
  RequestAccess::parsed(*request_).trim_to(counted_before_);
  return RequestAccess::reserve_for_parsing(*request_, granted_);
}

}  // namespace dunlin::http::detail

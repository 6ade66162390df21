#include "request_file.hpp"

#include <dunlin/http/json.hpp>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/json.hpp>
#include <ranges>

namespace load_tester {
namespace {

namespace json = boost::json;

constexpr double greatest_weight = 1e15;

std::unexpected<Error> invalid(std::string why) {
  return fail(std::errc::invalid_argument, std::move(why));
}

std::string text_of(const json::value& value) {
  return value.is_string() ? std::string(value.get_string()) : http::json(value).body;
}

Result<std::string> string_in(const json::value& value) {
  if (!value.is_string()) return invalid("it must be a string");
  return std::string(value.get_string());
}

Result<double> number_in(const json::value& value, double least, double most) {
  const double number = value.is_number() ? value.to_number<double>() : least - 1;
  if (number < least || number > most) {
    return invalid(fmt::format("it must be a number from {} to {}, and not {}", least, most, http::json(value).body));
  }
  return number;
}

Result<> read_headers(const json::value& value, http::Headers& headers) {
  if (!value.is_object()) return invalid(R"(it must be an object, such as {"Accept": "text/html"})");
  for (const auto& [name, field] : value.get_object()) {
    const std::string text = text_of(field);
    if (!http::Headers::is_name(name))
      return invalid(fmt::format("{:?} is not a valid header name", std::string_view(name)));
    if (field.is_double()) return invalid(fmt::format("{} needs quotes around its value", std::string_view(name)));
    if (field.is_structured() || text.find_first_of("\r\n") != std::string::npos) {
      return invalid(fmt::format("{} must be one line of text", std::string_view(name)));
    }
    field.is_null() ? headers.remove(name) : headers.set(name, text);
  }
  return {};
}

/// Connections go to one server, so a request cannot name another.
Result<http::Url> url_in(const json::value& value, const http::Url& base) {
  const std::string reference = DUNLIN_TRY(string_in(value));
  http::Url url = DUNLIN_TRY(base.resolve(reference));
  if (url.origin() != base.origin())
    return invalid(fmt::format("it leads to {}, but every request must go to {}", url.origin(), base.origin()));
  return url;
}

class FileReader {
 public:
  FileReader(const Context& ctx, const file::Path& path, const RequestSpec& defaults, bool http2)
      : ctx_(ctx), folder_(path.parent_path()), defaults_(defaults), http2_(http2) {}

  Result<Mix> read(std::string_view text) {
    const Result<json::value> whole = http::parse_json<json::value>(text);
    if (!whole) {
      DUNLIN_TRY(read_lines(text, whole.error()));
    } else {
      const json::array* array = whole->if_array();
      const std::span entries(array != nullptr ? array->data() : &*whole, array != nullptr ? array->size() : 1);
      for (std::size_t i = 0; i < entries.size(); ++i) {
        if (const Result<> added = add(entries[i]); !added)
          return fail(added.error().wrap(fmt::format("request {}", i + 1)));
      }
    }
    if (mix_.size() == 0) return invalid("it has no request with a weight above zero");
    return std::move(mix_);
  }

 private:
  /// If the first line is not JSON by itself, the file was meant as one text, and `of_whole` says what is wrong.
  Result<> read_lines(std::string_view text, const Error& of_whole) {
    bool is_first = true;
    for (std::size_t number = 0; const auto bytes : std::views::split(text, '\n')) {
      const std::string_view line(bytes.begin(), bytes.end());
      ++number;
      if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
      const Result<json::value> entry = http::parse_json<json::value>(line);
      if (std::exchange(is_first, false) && !entry) return fail(of_whole);
      // The parser says where it stopped, and so is given the line in its place.
      if (!entry) return fail(http::parse_json<json::value>(std::string(number - 1, '\n').append(line)).error());
      if (const Result<> added = add(*entry); !added) return fail(added.error().wrap(fmt::format("line {}", number)));
    }
    return {};
  }

  Result<> add(const json::value& entry) {
    if (!entry.is_object()) return invalid(R"(it must be an object, such as {"path": "/"})");
    const json::object& members = entry.get_object();
    RequestSpec spec = defaults_;
    const auto is_null = [&](std::string_view key) { return members.contains(key) && members.at(key).is_null(); };
    if (is_null("body")) spec.body.reset();
    if (is_null("expect_body")) spec.expect_body.reset();
    if (is_null("expect_status")) spec.expect_status = 0;
    const json::value* body = members.if_contains("body");
    const json::value* body_file = members.if_contains("body_file");
    if (body != nullptr && !body->is_null()) {
      if (body_file != nullptr && !body_file->is_null()) return invalid("it has both a body and a body_file");
      if (!body->is_string() && !spec.headers.contains("Content-Type"))
        spec.headers.add("Content-Type", "application/json");
    }
    for (const auto& [key, value] : members) {
      const Result<> taken = value.is_null() ? Result<>() : take(key, value, spec);
      if (!taken) return fail(taken.error().wrap(fmt::format("{:?}", std::string_view(key))));
    }
    return mix_.add(std::move(spec), http2_);
  }

  Result<> take(std::string_view key, const json::value& value, RequestSpec& spec) const {
    if (key == "weight") {
      spec.weight = DUNLIN_TRY(number_in(value, 0, greatest_weight));
    } else if (key == "method") {
      spec.method = DUNLIN_TRY(string_in(value));
      boost::to_upper(spec.method);
    } else if (key == "path") {
      spec.url = DUNLIN_TRY(url_in(value, defaults_.url));
    } else if (key == "headers") {
      return read_headers(value, spec.headers);
    } else if (key == "body") {
      spec.body = text_of(value);
    } else if (key == "body_file") {
      const std::string name = DUNLIN_TRY(string_in(value));
      spec.body = DUNLIN_TRY(file::read(ctx_, folder_ / name));
    } else if (key == "expect_status") {
      spec.expect_status = static_cast<int>(DUNLIN_TRY(number_in(value, 200, 999)));
    } else if (key == "expect_body") {
      spec.expect_body = DUNLIN_TRY(string_in(value));
    } else {
      return invalid(
          "unknown key; the keys are weight, method, path, headers, body, body_file, expect_status and expect_body");
    }
    return {};
  }

  const Context& ctx_;
  const file::Path folder_;
  const RequestSpec& defaults_;
  const bool http2_;
  Mix mix_;
};

}  // namespace

Result<Mix> read_request_file(const Context& ctx, const file::Path& path, const RequestSpec& defaults, bool http2) {
  const std::string text = DUNLIN_TRY(file::read(ctx, path));
  Result<Mix> mix = FileReader(ctx, path, defaults, http2).read(text);
  return mix ? std::move(mix) : fail(mix.error().wrap(path.native()));
}

}  // namespace load_tester

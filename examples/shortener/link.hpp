// What the API takes and gives.
#pragma once

#include <dunlin/http.hpp>
#include <dunlin/http/json.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace shortener {

using namespace dunlin;

struct NewLink {
  std::string url;
  std::optional<std::string> code;
  std::optional<std::string> title;
};
BOOST_DESCRIBE_STRUCT(NewLink, (), (url, code, title))

struct Link {
  std::string code;
  std::string url;
  std::string title;
  std::int64_t clicks = 0;
  std::string created;  // RFC 3339
};
BOOST_DESCRIBE_STRUCT(Link, (), (code, url, title, clicks, created))

/// Without the white space around its fields, or a code that is blank. Or a 400 that names the field.
[[nodiscard]] Result<NewLink> validate(NewLink link);

/// Whether a link could have it.
[[nodiscard]] bool is_code(std::string_view text) noexcept;

[[nodiscard]] std::string random_code();

}  // namespace shortener

#include "handlers/files/conditions.hpp"

#include <fmt/compile.h>

#include <boost/container_hash/hash.hpp>
#include <tuple>

#include "message/date.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

enum class Comparison : bool { strong, weak };

/// Ours has no comma, so a tag that is split at one was not ours anyway.
bool any_tag_matches(const std::vector<std::string_view>& lists, std::string_view etag, Comparison comparison) {
  for (std::string_view list : lists) {
    while (!list.empty()) {
      std::string_view tag = trim(take_until(list, ','));
      if (comparison == Comparison::weak && tag.starts_with("W/")) tag.remove_prefix(2);
      if (tag == etag || tag == "*") return true;
    }
  }
  return false;
}

std::optional<std::time_t> date_in(const http::Headers& request, std::string_view name) {
  const std::optional<std::string_view> text = request.get(name);
  return text ? parse_date(*text) : std::nullopt;
}

}  // namespace

// Reproducible builds and image builders give every version of a file the same date, so both validators also depend on
// when the file really changed. Two trees that a link swaps may have been made within one tick, but differ in inodes.
// And a date in the future would make every later change look older.
Validators::Validators(const FoundFile& file)
    : etag(fmt::format(FMT_COMPILE("\"{:x}-{:x}\""),
                       boost::hash_value(std::tuple(file.changed.time_since_epoch().count(),
                                                    file.info.modified.time_since_epoch().count(), file.inode)),
                       file.info.size)),
      modified(std::min(std::chrono::system_clock::to_time_t(std::max(file.info.modified, file.changed)),
                        std::time(nullptr))) {}

int check_conditions(const http::Headers& request, const Validators& file) {
  const auto is_condition = [](http::Field field) { return equal_in_any_case(field.name.substr(0, 3), "If-"); };
  if (std::none_of(request.begin(), request.end(), is_condition)) return 200;
  if (const auto tags = request.all("If-Match"); !tags.empty()) {
    if (!any_tag_matches(tags, file.etag, Comparison::strong)) return 412;
  } else if (const auto date = date_in(request, "If-Unmodified-Since"); date && file.modified > *date) {
    return 412;
  }
  if (const auto tags = request.all("If-None-Match"); !tags.empty()) {
    return any_tag_matches(tags, file.etag, Comparison::weak) ? 304 : 200;
  }
  const auto date = date_in(request, "If-Modified-Since");
  return date && file.modified <= *date ? 304 : 200;
}

bool range_still_applies(const http::Headers& request, const Validators& file) {
  const std::optional<std::string_view> wanted = request.get("If-Range");
  return !wanted || *wanted == file.etag || parse_date(*wanted) == file.modified;
}

}  // namespace dunlin::http::detail

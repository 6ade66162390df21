// The code of docs/blocking.md.

#include <dunlin/core.hpp>

namespace blocking_page {

using namespace dunlin;

using Rows = std::vector<std::string>;
Rows legacy_query(const std::string& sql);

void declared_calls(const Context& ctx, const std::string& sql) {
  // [declared]
  Rows rows = blocking([&] { return legacy_query(sql); });                 // returns or throws what the call did
  Result<Rows> late = blocking(ctx, [sql] { return legacy_query(sql); });  // stops waiting when ctx ends
  // [/declared]
}

Result<std::string> files(const Context& ctx, std::string_view json, std::string_view line) {
  // [files]
  std::string text = DUNLIN_TRY(file::read(ctx, "app.conf"));  // all of it, up to max_size
  DUNLIN_TRY(file::replace(ctx, "state.json", json));          // all or nothing, even in a crash
  file::File log = DUNLIN_TRY(file::open(ctx, "app.log", {.append = true, .create = true}));
  DUNLIN_TRY(log.write(ctx, line));
  // [/files]
  return text;
}

}  // namespace blocking_page

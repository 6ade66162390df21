// The code of docs/blocking.md.

#include <dunlin/core.hpp>

namespace blocking_page {

using namespace dunlin;

using Rows = std::vector<std::string>;
Rows legacy_query(const std::string& sql);

void declared_calls(const Context& ctx, const std::string& sql) {
  // [declared]
  Rows rows = blocking([&] { return legacy_query(sql); });                 // returns or throws what legacy_query does
  Result<Rows> late = blocking(ctx, [sql] { return legacy_query(sql); });  // stops waiting if ctx is cancelled
  // [/declared]
}

Result<std::string> files(const Context& ctx, std::string_view json, std::string_view line) {
  // [files]
  std::string text = DUNLIN_TRY(file::read(ctx, "app.conf"));  // the whole file, up to max_size
  DUNLIN_TRY(file::replace(ctx, "state.json", json));          // atomic, even if the machine crashes
  file::File log = DUNLIN_TRY(file::open(ctx, "app.log", {.append = true, .create = true}));
  DUNLIN_TRY(log.write(ctx, line));
  // [/files]
  return text;
}

}  // namespace blocking_page

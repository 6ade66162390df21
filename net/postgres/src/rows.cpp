#include <dunlin/postgres/detail/rows.hpp>

#include <boost/algorithm/string/predicate.hpp>

#include "error.hpp"

namespace dunlin::postgres::detail {

int Rows::size() const noexcept {
  return PQntuples(result_);
}

Field Rows::field(int row, int column) const noexcept {
  const ColumnType& type = *types_[static_cast<std::size_t>(column)];
  const auto size = static_cast<std::size_t>(PQgetlength(result_, row, column));
  const bool is_null = size == 0 && PQgetisnull(result_, row, column) != 0;
  return {type.name, type.layout, type.is_array, is_null, {PQgetvalue(result_, row, column), size}};
}

Result<int> Rows::find_column(std::string_view name) const {
  const int width = PQnfields(result_);
  for (const bool is_exact : {true, false}) {
    std::optional<int> found;
    for (int column = 0; column < width; ++column) {
      const std::string_view given = PQfname(result_, column);
      if (is_exact ? given != name : !boost::iequals(given, name, std::locale::classic())) continue;
      if (found) return mismatch(fmt::format("column {:?} is in the result twice; rename one with AS", name));
      found = column;
    }
    if (found) return *found;
  }
  return mismatch(fmt::format("there is no column {:?}", name));
}

Result<> Rows::expect_columns(std::size_t count) const {
  if (types_.size() == count) return {};
  return mismatch(fmt::format("the result has {} columns, and the C++ type takes {}", types_.size(), count));
}

Result<> Rows::expect_one_row(bool may_be_none) const {
  if (size() > 1) return failure(Code::too_many_rows, fmt::format("the query gave {} rows, and not one", size()));
  if (size() == 0 && !may_be_none) return fail(make_error_code(Code::no_rows));
  return {};
}

std::unexpected<Error> Rows::blame(int column, const Error& error) const {
  const std::string_view name = PQfname(result_, column);
  const std::string which = name == "?column?" ? fmt::to_string(column + 1) : fmt::format("{:?}", name);
  return mismatch(fmt::format("column {}: {}", which, error));
}

}  // namespace dunlin::postgres::detail

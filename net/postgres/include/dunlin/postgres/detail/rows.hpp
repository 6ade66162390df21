// A statement, and its rows as structs, tuples or scalars.
#pragma once

#include <dunlin/postgres/detail/fields.hpp>
#include <dunlin/postgres/detail/parameters.hpp>

#include <functional>
#include <numeric>

struct pg_result;

namespace dunlin::postgres::detail {

/// A view of a result.
class Rows {
 public:
  Rows(const pg_result* result, std::span<const ColumnType* const> types) noexcept : result_(result), types_(types) {}

  [[nodiscard]] int size() const noexcept;
  [[nodiscard]] Field field(int row, int column) const noexcept;

  /// Matches a name exactly, or else in any case, since the server folds names that are not quoted.
  [[nodiscard]] Result<int> find_column(std::string_view name) const;
  [[nodiscard]] Result<> expect_columns(std::size_t count) const;
  [[nodiscard]] Result<> expect_one_row(bool may_be_none) const;
  [[nodiscard]] std::unexpected<Error> blame(int column, const Error& error) const;

 private:
  const pg_result* result_;
  std::span<const ColumnType* const> types_;
};

using ReadRows = std::function<Result<>(const Rows&)>;

struct Statement {
  std::string_view sql;
  std::span<const Parameter> parameters = {};
  ReadRows read = {};       // empty if the rows are not wanted
  std::uint64_t count = 0;  // of the rows that it changed, once it has run
};

/// Knows which column goes to which of a `Row`'s values.
template <class Row>
class RowReader {
 public:
  Result<> bind(const Rows& rows) {
    if constexpr (Struct<Row>) {
      for (std::size_t i = 0; i < width; ++i) columns_[i] = DUNLIN_TRY(rows.find_column(member_names<Row>[i]));
      return {};
    } else {
      std::iota(columns_.begin(), columns_.end(), 0);
      return rows.expect_columns(width);
    }
  }

  Result<> read(const Rows& rows, int index, Row& out) const {
    Result<> result;
    auto column = columns_.begin();
    const auto read_one = [&](auto& value) {
      if (const Result<> read = read_field(rows.field(index, *column), value); !read) {
        result = rows.blame(*column, read.error());
      }
      ++column;
      return result.has_value();
    };
    std::apply([&](auto&... each) { std::ignore = (read_one(each) && ...); }, values_of(out));
    return result;
  }

 private:
  static constexpr std::size_t width = std::tuple_size_v<decltype(values_of(std::declval<Row&>()))>;

  std::array<int, width> columns_{};
};

template <class Row>
ReadRows read_all_into(std::vector<Row>& all) {
  return [&all](const Rows& rows) -> Result<> {
    RowReader<Row> reader;
    DUNLIN_TRY(reader.bind(rows));
    const int size = rows.size();
    all.clear();
    all.reserve(static_cast<std::size_t>(size));
    for (int index = 0; index < size; ++index) {
      Row row{};
      DUNLIN_TRY(reader.read(rows, index, row));
      all.push_back(std::move(row));
    }
    return {};
  };
}

template <class Row>
ReadRows read_one_into(Row& row) {
  return [&row](const Rows& rows) -> Result<> {
    RowReader<Row> reader;
    DUNLIN_TRY(reader.bind(rows));
    DUNLIN_TRY(rows.expect_one_row(/*may_be_none=*/false));
    return reader.read(rows, 0, row);
  };
}

template <class Row>
ReadRows read_optional_into(std::optional<Row>& row) {
  return [&row](const Rows& rows) -> Result<> {
    RowReader<Row> reader;
    DUNLIN_TRY(reader.bind(rows));
    DUNLIN_TRY(rows.expect_one_row(/*may_be_none=*/true));
    row.reset();
    return rows.size() == 0 ? Result<>() : reader.read(rows, 0, row.emplace());
  };
}

/// For a result that comes in pieces, which all have the same columns.
template <class Row, class Use>
ReadRows read_each(Use& use) {
  return [&use, reader = std::optional<RowReader<Row>>()](const Rows& rows) mutable -> Result<> {
    if (!reader) DUNLIN_TRY(reader.emplace().bind(rows));
    for (int index = 0; index < rows.size(); ++index) {
      Row row{};
      DUNLIN_TRY(reader->read(rows, index, row));
      if constexpr (std::is_void_v<std::invoke_result_t<Use&, Row>>) {
        use(std::move(row));
      } else {
        DUNLIN_TRY(use(std::move(row)));
      }
    }
    return {};
  };
}

}  // namespace dunlin::postgres::detail

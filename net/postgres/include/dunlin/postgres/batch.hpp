/// @file
/// `Batch`: several statements in one round trip.
#pragma once

#include <dunlin/postgres/detail/rows.hpp>

namespace dunlin::postgres {

/// A list of statements that `Session::run` sends together, without waiting for each answer.
///
/// ```cpp
/// std::vector<Order> orders;
/// postgres::Batch batch;
/// batch.exec("update users set seen = now() where id = $1", id);
/// batch.query(orders, "select * from orders where buyer = $1", id);
/// DUNLIN_TRY(db.run(ctx, batch));
/// ```
///
/// A Batch copies each statement and its parameters. It refers to the variables that receive rows, so they must exist
/// when it runs. None of its member functions waits.
class Batch {
 public:
  /// Adds a statement whose rows are not wanted.
  template <class... Values>
  Batch& exec(std::string_view sql, const Values&... parameters) {
    return add({}, sql, parameters...);
  }

  /// Adds a statement whose rows will replace the contents of `rows`: see `Session::query`.
  template <class Row, class... Values>
  Batch& query(std::vector<Row>& rows, std::string_view sql, const Values&... parameters) {
    return add(detail::read_all_into(rows), sql, parameters...);
  }

  /// Adds a statement that must give exactly one row: see `Session::query_one`.
  template <class Row, class... Values>
  Batch& query_one(Row& row, std::string_view sql, const Values&... parameters) {
    return add(detail::read_one_into(row), sql, parameters...);
  }

  /// Adds a statement that must give one row or none: see `Session::query_optional`.
  template <class Row, class... Values>
  Batch& query_optional(std::optional<Row>& row, std::string_view sql, const Values&... parameters) {
    return add(detail::read_optional_into(row), sql, parameters...);
  }

  /// Returns the number of statements.
  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }

 private:
  friend class Session;

  struct Entry {
    std::string sql;
    std::vector<detail::Parameter> parameters;
    detail::ReadRows read;
  };

  template <class... Values>
  Batch& add(detail::ReadRows read, std::string_view sql, const Values&... parameters) {
    entries_.push_back({std::string(sql), {detail::to_parameter(parameters)...}, std::move(read)});
    return *this;
  }

  std::vector<Entry> entries_;
};

}  // namespace dunlin::postgres

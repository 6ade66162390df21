#pragma once

#include "connection.hpp"

namespace dunlin::postgres::detail {

/// The pointers last as long as the connection.
using ColumnTypes = std::vector<const ColumnType*>;

/// Null for a type that is not among the common ones.
[[nodiscard]] const ColumnType* built_in_type(Oid oid) noexcept;

/// For a type that the connection has not met, such as an enum, these run a query.
[[nodiscard]] Result<const ColumnType*> find_type(const Context& ctx, Connection& connection, Oid oid);
[[nodiscard]] Result<ColumnTypes> column_types(const Context& ctx, Connection& connection, const PGresult* reply);

}  // namespace dunlin::postgres::detail

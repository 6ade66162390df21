#pragma once

#include <boost/container/small_vector.hpp>

#include "connection.hpp"

namespace dunlin::postgres::detail {

/// The pointers last as long as the connection.
struct ColumnTypes : boost::container::small_vector<const ColumnType*, 16> {
  operator std::span<const ColumnType* const>() const noexcept { return {data(), size()}; }
};

/// Null for a type that is not among the common ones.
[[nodiscard]] const ColumnType* built_in_type(Oid oid) noexcept;

/// The types of the columns of `reply`. For a type that the connection has not met, such as an enum, it runs a query.
[[nodiscard]] Result<ColumnTypes> column_types(const Context& ctx, Connection& connection, const PGresult* reply);

}  // namespace dunlin::postgres::detail

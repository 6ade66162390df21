#pragma once

#include <dunlin/postgres/error.hpp>

#include <libpq-fe.h>

namespace dunlin::postgres::detail {

[[nodiscard]] std::unexpected<Error> failure(Code code, std::string message);

/// One of libpq's `PG_DIAG_` fields, or an empty string.
[[nodiscard]] std::string_view diagnostic(const PGresult* reply, int field) noexcept;

[[nodiscard]] Error error_of(const PGresult* reply);

/// libpq gives a line to each address that it tried, and may indent advice below it.
[[nodiscard]] std::string in_one_line(std::string_view message);

}  // namespace dunlin::postgres::detail

/// @file
/// Includes the PostgreSQL client, apart from `<dunlin/postgres/json.hpp>`. Link `dunlin::postgres`.
#pragma once

/// @namespace dunlin::postgres
/// A PostgreSQL client. Start with `postgres::connect`.

#include <dunlin/net.hpp>
#include <dunlin/postgres/batch.hpp>
#include <dunlin/postgres/database.hpp>
#include <dunlin/postgres/error.hpp>
#include <dunlin/postgres/session.hpp>
#include <dunlin/postgres/transaction.hpp>
#include <dunlin/postgres/types.hpp>

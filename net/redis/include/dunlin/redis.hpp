/// @file
/// Includes the client for Redis and Valkey. Link `dunlin::redis`.
#pragma once

/// @namespace dunlin::redis
/// A client for Redis and Valkey. Start with `redis::connect`.

#include <dunlin/net.hpp>
#include <dunlin/redis/batch.hpp>
#include <dunlin/redis/client.hpp>
#include <dunlin/redis/commands.hpp>
#include <dunlin/redis/error.hpp>
#include <dunlin/redis/value.hpp>

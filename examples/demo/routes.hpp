#pragma once

#include <dunlin/http.hpp>

#include <string_view>

namespace demo {

void add_routes(dunlin::http::Router& app);

/// The routes that misbehave on purpose.
void add_lab_routes(dunlin::http::Router& app);

/// A query parameter that counts milliseconds, or a 400 that names it.
dunlin::Result<std::chrono::milliseconds> milliseconds_in(const dunlin::http::Request& req, std::string_view name);

}  // namespace demo

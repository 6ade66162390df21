#pragma once

#include <dunlin/http.hpp>

#include <string_view>

#include "flags.hpp"

namespace demo {

void add_routes(dunlin::http::Router& app);

/// /greetings and /quotes, with /openapi.json and /docs.
void add_typed_routes(dunlin::http::Router& app);

/// /ws, /events, and /topics, which publishes to both.
void add_push_routes(dunlin::http::Router& app, const Flags& flags);

/// The page at /, on which a visitor tries the routes.
void add_front_page(dunlin::http::Router& app, const Flags& flags);

/// /healthz, and /readyz, which fails once `ctx` has ended.
void add_probes(dunlin::http::Router& app, const dunlin::Context& ctx);

/// The name, size and SHA-256 of each part of a multipart body, none of which is kept.
dunlin::Result<dunlin::http::Response> upload(dunlin::http::Request& req);

/// The routes that misbehave on purpose.
void add_lab_routes(dunlin::http::Router& app);

/// The same misdeeds, as buttons for the live page.
std::vector<dunlin::http::DebugAction> lab_actions();

/// A query parameter that counts milliseconds, or a 400 that names it.
dunlin::Result<std::chrono::milliseconds> milliseconds_in(const dunlin::http::Request& req, std::string_view name);

/// Repeats `step` without calling the runtime, and returns how often it did.
template <class Step>
std::uint64_t spin_for(dunlin::Duration duration, Step step) {
  const auto end = std::chrono::steady_clock::now() + duration;
  std::uint64_t steps = 0;
  for (; std::chrono::steady_clock::now() < end; ++steps) step();
  return steps;
}

/// The same, for as long as the query's "ms" says.
template <class Step>
dunlin::Result<dunlin::http::Response> spin(const dunlin::http::Request& req, Step step) {
  const auto duration = DUNLIN_TRY(milliseconds_in(req, "ms"));
  return dunlin::http::text(fmt::format("{}\n", spin_for(duration, step)));
}

}  // namespace demo

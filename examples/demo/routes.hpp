#pragma once

#include <dunlin/http.hpp>

#include <string_view>

namespace demo {

void add_routes(dunlin::http::Router& app);

/// /healthz, and /readyz, which fails once `ctx` has ended.
void add_probes(dunlin::http::Router& app, const dunlin::Context& ctx);

/// The name, size and SHA-256 of each part of a multipart body, none of which is kept.
dunlin::Result<dunlin::http::Response> upload(dunlin::http::Request& req);

/// The routes that misbehave on purpose.
void add_lab_routes(dunlin::http::Router& app);

/// A query parameter that counts milliseconds, or a 400 that names it.
dunlin::Result<std::chrono::milliseconds> milliseconds_in(const dunlin::http::Request& req, std::string_view name);

/// Repeats `step` for as long as the query's "ms" says, without calling the runtime, and answers how often it did.
template <class Step>
dunlin::Result<dunlin::http::Response> spin(const dunlin::http::Request& req, Step step) {
  const auto duration = DUNLIN_TRY(milliseconds_in(req, "ms"));
  const auto end = std::chrono::steady_clock::now() + duration;
  std::uint64_t steps = 0;
  for (; std::chrono::steady_clock::now() < end; ++steps) step();
  return dunlin::http::text(fmt::format("{}\n", steps));
}

}  // namespace demo

/// @file
/// The OpenAPI document of a router's typed endpoints, and a page to try them on. `<dunlin/api.hpp>` includes this.
#pragma once

#include <dunlin/http/router.hpp>

#include <string>
#include <vector>

namespace dunlin::http {

/// Options for `openapi_document` and `add_openapi`.
struct OpenApiOptions {
  /// The name of the service.
  std::string title = "API";
  /// The version of your API.
  std::string version = "1.0";
  /// An explanation of the service.
  std::string description = {};
  /// The service's base URLs. If there are none, clients use the host from which they got the document.
  std::vector<std::string> servers = {};
};

/// Returns an OpenAPI 3.1 document, as JSON, for the typed endpoints that `router` has now. Plain handlers are left
/// out. So are routes for any method, and the routes of a Router that is used as a handler.
[[nodiscard]] std::string openapi_document(const Router& router, const OpenApiOptions& options = {});

/// Adds two routes to `router`: the document at `/openapi.json`, and at `/docs` a page on which people can read it and
/// try each call. The page loads nothing from other hosts. Call this after you have added your endpoints.
void add_openapi(Router& router, const OpenApiOptions& options = {});

}  // namespace dunlin::http

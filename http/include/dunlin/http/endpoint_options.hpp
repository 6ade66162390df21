/// @file
/// The options of a typed endpoint. `<dunlin/http/endpoint.hpp>` includes this.
#pragma once

#include <string>
#include <vector>

namespace dunlin::http {

/// Options for `http::endpoint`. All but `status` and `strict` are only for the OpenAPI document.
struct EndpointOptions {
  /// One line that says what the endpoint does.
  std::string summary = {};
  /// The status of a success. The default is 200, or 204 if the function returns no value.
  int status = 0;
  /// The statuses that the function may fail with, such as 404. The document has 400 and 401 where they apply.
  std::vector<int> errors = {};
  /// Refuses a body with a member that the input does not have.
  bool strict = false;
  /// The name of the call in generated clients. The default comes from the route, such as `getOrdersById`.
  std::string name = {};
  /// The heading under which the page lists the endpoint.
  std::string tag = {};
  /// A longer explanation.
  std::string description = {};
};

}  // namespace dunlin::http

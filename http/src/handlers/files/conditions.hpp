// Conditional requests, for GET and HEAD (RFC 9110, section 13).
#pragma once

#include <dunlin/http/headers.hpp>

#include <ctime>

#include "core/internal/file_serving.hpp"

namespace dunlin::http::detail {

struct Validators {
  explicit Validators(const FoundFile& file);

  std::string etag;
  std::time_t modified;
};

/// 304, 412, or 200 to go on.
int check_conditions(const http::Headers& request, const Validators& file);

/// Whether the Range applies: there is no If-Range, or the file is still the one that it names.
bool range_still_applies(const http::Headers& request, const Validators& file);

}  // namespace dunlin::http::detail

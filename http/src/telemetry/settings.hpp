// The OTEL_* variables.
#pragma once

#include <dunlin/http/headers.hpp>

#include <map>

#include "core/internal/tracing.hpp"

namespace dunlin::http::detail {

/// Where one kind of data goes.
struct OtlpTarget {
  std::string url;
  http::Headers headers;
  Duration timeout;
  std::string certificate;  // the file of an authority
};

struct TelemetrySettings {
  [[nodiscard]] static Result<TelemetrySettings> from_environment(std::string_view service);

  bool is_on = false;
  std::map<std::string, std::string> resource = {};
  std::optional<OtlpTarget> traces = {};
  std::optional<OtlpTarget> metrics = {};
  Sampler sampler = {};
  Duration batch_delay = {};
  std::size_t batch_size = 0;
  std::size_t queue_size = 0;
  Duration metrics_period = {};
};

}  // namespace dunlin::http::detail

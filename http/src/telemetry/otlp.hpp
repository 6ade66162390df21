// The bodies of OTLP's requests.
#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <map>

#include "core/internal/metric_snapshot.hpp"
#include "core/internal/tracing.hpp"

namespace dunlin::http::detail {

using Resource = std::map<std::string, std::string>;
using Spans = std::vector<std::shared_ptr<const SpanRecord>>;

[[nodiscard]] std::string encode_spans(const Resource& resource, const Spans& spans);

/// The values are totals since `start`.
[[nodiscard]] std::string encode_metrics(const Resource& resource, const std::vector<MetricSnapshot>& metrics,
                                         SpanRecord::Time start);

}  // namespace dunlin::http::detail

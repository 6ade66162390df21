// The numbers are those of the fields in opentelemetry-proto's trace.proto, metrics.proto and common.proto.
#include "telemetry/otlp.hpp"

#include <dunlin/core/utf8.hpp>

#include <unistd.h>

#include <numeric>

#include "codec/protobuf/proto_writer.hpp"

namespace dunlin::http::detail {
namespace {

constexpr int cumulative = 2;
constexpr int status_error = 2;

// A collector refuses the whole request if one string is not UTF-8.
ProtoWriter key_value(std::string_view key, const SpanRecord::Value& value) {
  ProtoWriter any;
  if (const auto* text = std::get_if<std::string>(&value)) any.bytes(1, scrub_utf8(*text));
  if (const auto* flag = std::get_if<bool>(&value)) any.varint(2, *flag);
  if (const auto* number = std::get_if<std::int64_t>(&value)) any.varint(3, *number);
  if (const auto* number = std::get_if<double>(&value)) any.fixed(4, *number);
  if (const auto* number = std::get_if<std::uint64_t>(&value)) {
    std::in_range<std::int64_t>(*number) ? any.varint(3, *number) : any.bytes(1, std::to_string(*number));
  }
  return ProtoWriter().bytes(1, scrub_utf8(std::string(key))).message(2, any);
}

std::string big_endian(std::uint64_t number) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

std::int64_t nanoseconds_of(SpanRecord::Time time) {
  return Duration(time.time_since_epoch()).count();
}

/// Both kinds of request have this shape. `items` is a run of field 2.
std::string export_request(const Resource& resource, const ProtoWriter& items) {
  ProtoWriter described;
  for (const auto& [key, value] : resource) described.message(1, key_value(key, value));
  described.message(1, key_value("process.pid", std::int64_t{getpid()}));
  const std::string scoped = ProtoWriter().message(1, ProtoWriter().bytes(1, "dunlin")).text + items.text;
  return ProtoWriter().message(1, ProtoWriter().message(1, described).bytes(2, scoped)).text;
}

ProtoWriter encode_span(const SpanRecord& record) {
  ProtoWriter span;
  span.bytes(1, big_endian(record.ids.trace[0]) + big_endian(record.ids.trace[1]))
      .bytes(2, big_endian(record.ids.span));
  if (!record.state.empty()) span.bytes(3, record.state);
  if (record.parent != 0) span.bytes(4, big_endian(record.parent));
  span.bytes(5, scrub_utf8(record.name)).varint(6, std::to_underlying(record.kind));
  span.fixed(7, nanoseconds_of(record.start)).fixed(8, nanoseconds_of(record.end.value_or(record.start)));
  for (const auto& [key, value] : record.attributes) span.message(9, key_value(key, value));
  if (record.has_failed) span.message(15, ProtoWriter().varint(3, status_error));
  return span;
}

ProtoWriter encode_point(const MetricSnapshot& metric, const MetricSnapshot::Point& given, ProtoWriter point) {
  const bool is_histogram = metric.type == MetricSnapshot::Type::histogram;
  for (std::size_t i = 0; i < metric.labels.size(); ++i)
    point.message(is_histogram ? 9 : 7, key_value(metric.labels[i], given.labels[i]));
  if (!is_histogram) return point.fixed(4, given.values.front());
  const std::span counts(given.values.begin(), given.values.end() - 1);
  point.fixed(4, static_cast<std::uint64_t>(std::reduce(counts.begin(), counts.end()))).fixed(5, given.values.back());
  for (const double count : counts) point.fixed(6, static_cast<std::uint64_t>(count));
  for (const double bound : metric.bounds) point.fixed(7, bound);
  return point;
}

}  // namespace

std::string encode_spans(const Resource& resource, const Spans& spans) {
  ProtoWriter items;
  for (const auto& each : spans) items.message(2, encode_span(*each));
  return export_request(resource, items);
}

std::string encode_metrics(const Resource& resource, const std::vector<MetricSnapshot>& metrics,
                           SpanRecord::Time start) {
  using enum MetricSnapshot::Type;
  const ProtoWriter times =
      ProtoWriter().fixed(2, nanoseconds_of(start)).fixed(3, nanoseconds_of(std::chrono::system_clock::now()));
  ProtoWriter items;
  for (const MetricSnapshot& metric : metrics) {
    if (metric.points.empty()) continue;
    ProtoWriter data;
    for (const MetricSnapshot::Point& point : metric.points) data.message(1, encode_point(metric, point, times));
    if (metric.type != gauge) data.varint(2, cumulative);
    if (metric.type == counter) data.varint(3, 1);  // it is monotonic
    const unsigned field = metric.type == gauge ? 5 : metric.type == counter ? 7 : 9;
    items.message(2, ProtoWriter().bytes(1, metric.name).bytes(2, scrub_utf8(metric.help)).message(field, data));
  }
  return export_request(resource, items);
}

}  // namespace dunlin::http::detail

// Spans, for the servers that begin them and the exporter that takes them.
#pragma once

#include <dunlin/core/chan.hpp>
#include <dunlin/core/mutex.hpp>
#include <dunlin/core/trace.hpp>

#include <array>
#include <vector>

namespace dunlin::detail {

struct SpanIds {
  std::array<std::uint64_t, 2> trace = {};  // the high half first
  std::uint64_t span = 0;
};

struct SpanRecord {
  using Time = std::chrono::system_clock::time_point;
  using Value = decltype(LogField::value);

  /// These two do nothing once it has ended.
  void set(std::initializer_list<trace::Attribute> given);
  void fail(std::string_view type);

  SpanIds ids;
  std::uint64_t parent = 0;
  std::string state;
  trace::Kind kind = trace::Kind::internal;
  std::string name;
  Time start = wall_now();
  std::uint64_t goroutine = 0;        // that began it
  Duration earlier_waits_for_p = {};  // of that goroutine

  Mutex mutex;  // for the rest, which is constant once it has ended
  std::vector<std::pair<std::string, Value>> attributes;
  bool has_failed = false;
  std::optional<Time> end;
};

/// Where a Context is in a trace.
struct TracePosition {
  SpanIds ids;
  bool is_sampled = false;
  bool is_remote = false;
  bool is_silent = false;  // the exporter's own calls, which pass no headers on
  std::string state = {};
  std::shared_ptr<SpanRecord> record = {};  // of a span of this process that is sampled
};

inline constexpr Key<TracePosition> trace_key{"trace"};

/// Nothing if `traceparent` is malformed.
[[nodiscard]] std::optional<TracePosition> parse_trace_headers(std::string_view traceparent,
                                                               std::string_view tracestate);

/// With no parent it begins a trace. The caller fills in the record's name and kind, if there is a record.
[[nodiscard]] TracePosition begin_span(const TracePosition* parent);
void end_span(const std::shared_ptr<SpanRecord>& record) noexcept;

struct Sampler {
  double ratio = 1;
  bool follows_caller = true;
};

/// Spans that have ended go to `finished`, or are dropped if that is full. False if tracing is already on.
[[nodiscard]] bool start_tracing(const Sampler& sampler, Sender<std::shared_ptr<const SpanRecord>> finished);
void stop_tracing() noexcept;

/// Ever, in this process.
extern std::atomic<std::uint64_t> dropped_spans;

}  // namespace dunlin::detail

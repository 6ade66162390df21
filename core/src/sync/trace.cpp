#include <dunlin/core/local.hpp>

#include <charconv>

#include "core/internal/random.hpp"
#include "core/internal/tracing.hpp"
#include "sched/runtime_call.hpp"

namespace dunlin {
namespace detail {
namespace {

constexpr std::size_t most_attributes = 128;
constexpr std::size_t longest_attribute = 4096;
constexpr std::size_t longest_tracestate = 512;

struct SpanOutlet {
  Mutex mutex;
  Sender<std::shared_ptr<const SpanRecord>> finished;  // mutex
  std::atomic<double> ratio = 1;
  std::atomic<bool> follows_caller = true;
};

SpanOutlet& span_outlet() {
  static auto* const only = new SpanOutlet;  // spans may end while the process exits
  return *only;
}

/// An id must not be zero.
SpanIds random_span_ids() {
  const auto next = [] { return std::max<std::uint64_t>(quick_random(), 1); };
  return {.trace = {next(), next()}, .span = next()};
}

/// By the id, so that services with the same ratio agree.
bool is_sampled_by_ratio(const SpanIds& ids) {
  // W3C promises that the last 56 bits are random. A double holds the first 53 of those.
  const double share = static_cast<double>(ids.trace[1] << 8 >> 11) * 0x1p-53;
  return share < span_outlet().ratio.load(std::memory_order_relaxed);
}

/// Times the waits for a P of the goroutine that makes it. As a Local, it ends with the request or the job.
class WaitTiming {
 public:
  WaitTiming() noexcept : was_on_(turn(true)) {}
  WaitTiming(const WaitTiming&) = delete;
  WaitTiming& operator=(const WaitTiming&) = delete;
  ~WaitTiming() { turn(was_on_); }

  /// The id of the calling goroutine, or zero, and the sum of its waits.
  static std::pair<std::uint64_t, Duration> read() noexcept {
    const RuntimeCall call;
    if (call.goroutine() == nullptr) return {};
    return {call.goroutine()->id.load(std::memory_order_relaxed), call.goroutine()->fiber->waited_for_p};
  }

 private:
  static bool turn(bool is_on) noexcept {
    const RuntimeCall call;
    if (call.goroutine() == nullptr) return false;
    const bool was_on = call.goroutine()->is_timed();
    call.goroutine()->set_timed(is_on);
    return was_on;
  }

  bool was_on_;
};

SpanRecord* record_of(const Context& ctx) noexcept {
  const TracePosition* position = trace::is_on() ? ctx.value(trace_key) : nullptr;
  return position != nullptr ? position->record.get() : nullptr;
}

}  // namespace

constinit std::atomic<bool> tracing_is_on{false};
constinit std::atomic<std::uint64_t> dropped_spans{0};

void SpanRecord::set(std::initializer_list<trace::Attribute> given) {
  const std::scoped_lock lock(mutex);
  if (end) return;
  for (const trace::Attribute& each : given) {
    auto found =
        std::ranges::find(attributes, each.name, [](const auto& kept) { return std::string_view(kept.first); });
    if (found == attributes.end() && attributes.size() == most_attributes) continue;
    if (found == attributes.end()) found = attributes.emplace(found, each.name, Value());
    const auto* text = std::get_if<std::string>(&each.value);
    found->second = text != nullptr ? text->substr(0, longest_attribute) : each.value;
  }
}

void SpanRecord::fail(std::string_view type) {
  set({{"error.type", type}});
  const std::scoped_lock lock(mutex);
  if (!end) has_failed = true;
}

// A later version of the header may have more fields.
std::optional<TracePosition> parse_trace_headers(std::string_view traceparent, std::string_view tracestate) {
  constexpr std::string_view shape = "00-00000000000000000000000000000000-0000000000000000-00";
  const auto fits = [](char given, char model) {
    return model == '-' ? given == '-' : (given >= '0' && given <= '9') || (given >= 'a' && given <= 'f');
  };
  if (!std::ranges::equal(traceparent.substr(0, shape.size()), shape, fits) || traceparent.starts_with("ff"))
    return std::nullopt;
  if (traceparent.size() > shape.size() && (traceparent.starts_with("00") || traceparent[shape.size()] != '-'))
    return std::nullopt;

  const auto number_at = [&](std::size_t start, std::size_t digits) {
    std::uint64_t number = 0;
    std::from_chars(&traceparent[start], &traceparent[start] + digits, number, 16);
    return number;
  };
  const SpanIds ids{.trace = {number_at(3, 16), number_at(19, 16)}, .span = number_at(36, 16)};
  if ((ids.trace[0] | ids.trace[1]) == 0 || ids.span == 0) return std::nullopt;
  if (tracestate.size() > longest_tracestate) {
    const std::size_t last_whole = tracestate.rfind(',', longest_tracestate);
    tracestate = tracestate.substr(0, last_whole != std::string_view::npos ? last_whole : 0);
  }
  const bool is_printable =
      std::ranges::all_of(tracestate, [](char each) { return each == '\t' || (each >= ' ' && each <= '~'); });
  return TracePosition{.ids = ids,
                       .is_sampled = number_at(53, 2) % 2 == 1,
                       .is_remote = true,
                       .state = std::string(is_printable ? tracestate : "")};
}

TracePosition begin_span(const TracePosition* parent) {
  TracePosition position{.ids = random_span_ids()};
  if (parent != nullptr) {
    position.ids.trace = parent->ids.trace;
    position.state = parent->state;
  }
  const bool follows =
      parent != nullptr && (!parent->is_remote || span_outlet().follows_caller.load(std::memory_order_relaxed));
  position.is_sampled = follows ? parent->is_sampled : is_sampled_by_ratio(position.ids);
  if (!position.is_sampled) return position;
  position.record = std::make_shared<SpanRecord>();
  position.record->ids = position.ids;
  position.record->parent = parent != nullptr ? parent->ids.span : 0;
  position.record->state = position.state;
  static const Local<WaitTiming> timing;
  std::ignore = *timing;
  std::tie(position.record->goroutine, position.record->earlier_waits_for_p) = WaitTiming::read();
  return position;
}

void end_span(const std::shared_ptr<SpanRecord>& record) noexcept {
  if (const auto [goroutine, waits] = WaitTiming::read(); goroutine != 0 && goroutine == record->goroutine)
    record->set({{"dunlin.wait_for_p", std::chrono::duration<double>(waits - record->earlier_waits_for_p).count()}});
  {
    const std::scoped_lock lock(record->mutex);
    record->end = std::max(wall_now(), record->start);
  }
  const std::scoped_lock lock(span_outlet().mutex);
  if (tracing_is_on && !span_outlet().finished.try_send(record)) ++dropped_spans;
}

bool start_tracing(const Sampler& sampler, Sender<std::shared_ptr<const SpanRecord>> finished) {
  SpanOutlet& outlet = span_outlet();
  const std::scoped_lock lock(outlet.mutex);
  if (tracing_is_on) return false;
  outlet.finished = std::move(finished);
  outlet.ratio = sampler.ratio;
  outlet.follows_caller = sampler.follows_caller;
  return tracing_is_on = true;
}

void stop_tracing() noexcept {
  const std::scoped_lock lock(span_outlet().mutex);
  tracing_is_on = false;
  span_outlet().finished = {};
}

}  // namespace detail

namespace trace {

void Span::begin(std::string_view name, std::initializer_list<Attribute> attributes, Kind kind) {
  const detail::TracePosition* parent = value(detail::trace_key);
  if (parent != nullptr && !parent->is_sampled && !parent->is_remote) return;
  detail::TracePosition position = detail::begin_span(parent);
  if (position.record) {
    position.record->name = name;
    position.record->kind = kind;
    position.record->set(attributes);
  }
  record_ = position.record.get();
  exceptions_ = std::uncaught_exceptions();
  Context::operator=(with_value(detail::trace_key, std::move(position)));
}

void Span::end() noexcept {
  if (std::uncaught_exceptions() > exceptions_) record_->fail("panic");
  detail::end_span(value(detail::trace_key)->record);
}

void set(const Context& ctx, std::initializer_list<Attribute> attributes) {
  if (detail::SpanRecord* record = detail::record_of(ctx)) record->set(attributes);
}

void fail(const Context& ctx, const Error& error) {
  if (detail::SpanRecord* record = detail::record_of(ctx)) record->fail(error.code().message());
}

std::string id(const Context& ctx) {
  const detail::TracePosition* position = ctx.value(detail::trace_key);
  if (position == nullptr || position->is_silent) return {};
  return fmt::format("{:016x}{:016x}", position->ids.trace[0], position->ids.trace[1]);
}

Carrier carrier(const Context& ctx) {
  const detail::TracePosition* position = ctx.value(detail::trace_key);
  if (position == nullptr || position->is_silent) return {};
  return {fmt::format("00-{}-{:016x}-0{:d}", id(ctx), position->ids.span, position->is_sampled), position->state};
}

Context resume(const Context& ctx, const Carrier& from) {
  std::optional<detail::TracePosition> position = detail::parse_trace_headers(from.traceparent, from.tracestate);
  return position ? ctx.with_value(detail::trace_key, *std::move(position)) : ctx;
}

}  // namespace trace
}  // namespace dunlin

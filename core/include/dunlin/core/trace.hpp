/// @file
/// Traces, which follow one request through functions, goroutines and services.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/log.hpp>

#include <atomic>

namespace dunlin::detail {
struct SpanRecord;
extern std::atomic<bool> tracing_is_on;
}  // namespace dunlin::detail

/// Spans and W3C trace context. Nothing is recorded until you start an `http::Telemetry`. No call here waits.
namespace dunlin::trace {

/// A named value that describes a span, such as `{"order.id", 7}`.
using Attribute = LogField;

/// What a span stands for.
enum class Kind : std::uint8_t {
  internal = 1,  ///< Work inside the program.
  server,        ///< The handling of another program's request.
  client,        ///< A request to another program.
};

/// Returns true if tracing has been started. Test this to avoid working out a span's attributes for nothing.
[[nodiscard]] inline bool is_on() noexcept {
  return detail::tracing_is_on.load(std::memory_order_relaxed);
}

/// Times one piece of work, from its construction to its destruction. It is also a child of the context that you gave,
/// so pass it to the calls that belong to that work.
///
/// ```cpp
/// const trace::Span span(ctx, "price the basket", {{"items", 3}});
/// DUNLIN_TRY(sleep(span, 1ms));
/// ```
///
/// If the context is in no trace, the span begins a new one. A span that an exception destroys is marked as failed.
class [[nodiscard]] Span : public Context {
 public:
  /// Begins a span. Keep ids and other details out of `name`, since viewers group spans by it.
  Span(const Context& parent, std::string_view name, std::initializer_list<Attribute> attributes = {},
       Kind kind = Kind::internal)
      : Context(parent) {
    if (is_on()) begin(name, attributes, kind);
  }
  Span(Span&& other) noexcept
      : Context(other),  // NOLINT(performance-move-constructor-init): `other` stays a usable context
        record_(std::exchange(other.record_, nullptr)),
        exceptions_(other.exceptions_) {}
  Span& operator=(Span&&) = delete;

  /// Ends the span.
  ~Span() {
    if (record_ != nullptr) end();
  }

  /// Returns true if the span will be exported. It is false if tracing is off, or the trace was not sampled.
  [[nodiscard]] bool is_recording() const noexcept { return record_ != nullptr; }

 private:
  void begin(std::string_view name, std::initializer_list<Attribute> attributes, Kind kind);
  void end() noexcept;

  detail::SpanRecord* record_ = nullptr;  // the context keeps it alive
  int exceptions_ = 0;
};

/// Sets attributes of the span that `ctx` is in, such as a request's own span. It does nothing once that has ended.
void set(const Context& ctx, std::initializer_list<Attribute> attributes);

/// Marks the span that `ctx` is in as failed. It records the description of the error's code. It leaves out the error's
/// message, which may quote users' data.
void fail(const Context& ctx, const Error& error);

/// Returns the 32 hexadecimal digits of the trace that `ctx` is in, or an empty string.
[[nodiscard]] std::string id(const Context& ctx);

/// The W3C headers that carry a trace to another program. dunlin's servers and clients pass them on by themselves.
struct Carrier {
  std::string traceparent = {};  ///< The trace, the span, and whether it is sampled. It is empty outside a trace.
  std::string tracestate = {};   ///< What other vendors' tracers have added.
};

/// Returns the headers for `ctx`, to send with a message of your own.
[[nodiscard]] Carrier carrier(const Context& ctx);

/// Returns a child of `ctx` whose spans continue the trace in `from`. If that is malformed, it returns `ctx`.
[[nodiscard]] Context resume(const Context& ctx, const Carrier& from);

}  // namespace dunlin::trace

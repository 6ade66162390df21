#include "core/internal/tracing.hpp"
#include "support/log.hpp"

namespace test {
namespace {

/// Has tracing on while it lives.
class Tracing {
 public:
  explicit Tracing(const detail::Sampler& sampler = {}) { EXPECT_TRUE(detail::start_tracing(sampler, finished)); }
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;
  ~Tracing() { detail::stop_tracing(); }

  const Chan<std::shared_ptr<const detail::SpanRecord>> finished{10'000};
};

const std::string trace_id = "4bf92f3577b34da6a3ce929d0e0e4736";
const std::string ids = trace_id + "-00f067aa0ba902b7";

GO_TEST(Trace, OnlyAWellFormedTraceparentIsFollowed) {
  const Tracing tracing;
  const auto id_of = [&](const std::string& header) { return trace::id(trace::resume(ctx, {header})); };
  for (const std::string& good : {"00-" + ids + "-01", "00-" + ids + "-00", "01-" + ids + "-09-more"})
    EXPECT_EQ(id_of(good), trace_id) << good;
  for (const std::string& bad :
       {std::string(), "ff-" + ids + "-01", "00-" + ids + "-01-more", "00-" + ids + "-0", "00-" + ids + "-0G",
        "01-" + ids + "-011", "00-" + std::string(32, '0') + "-00f067aa0ba902b7-01",
        "00-" + trace_id + "-0000000000000000-01", "00-" + trace_id + "-00F067AA0BA902B7-01"})
    EXPECT_EQ(id_of(bad), "") << bad;
}

GO_TEST(Trace, ASpanPassesOnItsOwnIdWithTheCallersState) {
  const Tracing tracing;
  const trace::Span span(trace::resume(ctx, {"00-" + ids + "-01", "a=1,\tb=2"}), "work");
  const trace::Carrier carried = trace::carrier(span);
  EXPECT_THAT(carried.traceparent, testing::MatchesRegex("00-" + trace_id + "-[0-9a-f]{16}-01"));
  EXPECT_FALSE(carried.traceparent.contains(ids));
  EXPECT_EQ(carried.tracestate, "a=1,\tb=2");
  EXPECT_EQ(trace::carrier(trace::resume(ctx, {"00-" + ids + "-01", "a=1\r\nb: 2"})).tracestate, "");
}

GO_TEST(Trace, AShareOfTracesIsSampledAndEachIsWhole) {
  const Tracing tracing({.ratio = 0.25});
  for (int i = 0; i < 4000; ++i) {
    const trace::Span outer(ctx, "outer");
    ASSERT_EQ(trace::Span(outer, "inner").is_recording(), outer.is_recording());
  }
  EXPECT_NEAR(static_cast<double>(tracing.finished.size()), 2000, 440);  // eight standard deviations
}

GO_TEST(Trace, AnExceptionFailsTheSpanAndAnEndedSpanDoesNotChange) {
  const Tracing tracing;
  Context kept;
  const auto work = [&] {
    const trace::Span span(ctx, "work");
    kept = span;
    throw std::runtime_error("no");
  };
  EXPECT_THROW(work(), std::runtime_error);
  const auto record = must(tracing.finished.recv(ctx));
  const std::size_t before = record->attributes.size();
  trace::set(kept, {{"late", 1}});
  EXPECT_TRUE(record->has_failed);
  EXPECT_EQ(record->attributes.size(), before);
}

GO_TEST(Trace, WithTracingOffASpanIsJustItsParent) {
  const CancelContext parent = ctx.with_cancel();
  const trace::Span span(parent, "work");
  parent.cancel();
  EXPECT_TRUE(span.done());
  EXPECT_FALSE(span.is_recording());
  EXPECT_EQ(trace::id(span), "");
}

GO_TEST(LogLevels, ADisabledLineEvaluatesNothing) {
  const CapturedLog log;
  const Defer restore([] { set_log_level(LogLevel::info); });
  int evaluated = 0;
  const auto write = [&] { DUNLIN_LOG(ctx.with_value(request_id_key, "a b"), debug, "looked", {"n", ++evaluated}); };
  write();
  EXPECT_TRUE(log.empty());
  set_log_level(must(parse_log_level("Debug")));
  write();
  EXPECT_EQ(log.next(ctx), R"(debug: looked n=1 request_id="a b")");
}

GO_TEST(LogLevels, APoolFromMakeSharedIsNamedByItsMakersLine) {
  const CapturedLog log;
  const auto [pool, line] = std::pair(std::make_shared<WorkerPool>(), __LINE__);
  must(pool->submit(ctx, []() -> Result<> { return fail(Errc::eof); }));
  EXPECT_THAT(log.next(ctx), HasSubstr(fmt::format("trace_test.cpp:{} failed", line)));
}

}  // namespace
}  // namespace test

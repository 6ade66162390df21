#include <dunlin/core/go.hpp>
#include <dunlin/core/wait_group.hpp>
#include <dunlin/detail/recover.hpp>
#include <dunlin/detail/simulated.hpp>
#include <dunlin/http/client.hpp>
#include <dunlin/http/telemetry.hpp>

#include "core/internal/log.hpp"
#include "telemetry/otlp.hpp"
#include "telemetry/settings.hpp"

namespace dunlin::http {
namespace detail {

constexpr Duration time_for_last_export = 2s;
constexpr Duration first_export_pause = 250ms;

/// For one goroutine.
class CollectorLink {
 public:
  static Result<CollectorLink> to(const Context& ctx, OtlpTarget target) {
    http::ClientOptions options;
    if (!target.certificate.empty())
      options.tls = DUNLIN_TRY(net::TlsClient::load(ctx, {.ca_file = target.certificate}));
    return CollectorLink(std::move(target), http::Client(options));
  }

  /// It tries again only where the collector cannot have taken the data, since that would count it twice.
  bool send(const Context& ctx, const std::string& body) {
    const Context limit = ctx.with_timeout(target_.timeout);
    for (Duration pause = first_export_pause;; pause *= 2) {
      const Result<http::Reply> reply = client_.fetch(limit, {"POST", target_.url, target_.headers, body});
      if (reply && reply->status < 300) {
        if (std::exchange(is_failing_, false)) log("the OpenTelemetry collector is back");
        return true;
      }
      if (!std::exchange(is_failing_, true)) {
        log("cannot export to the OpenTelemetry collector: {}",
            reply ? fmt::format("it answered {}", reply->status) : reply.error().message());
      }
      const bool was_not_taken =
          reply ? reply->status == 429 || reply->status == 503 : reply.error().find_detail<http::NotSent>() != nullptr;
      if (!was_not_taken || !sleep(limit, pause)) return false;
    }
  }

 private:
  CollectorLink(OtlpTarget target, http::Client client) : target_(std::move(target)), client_(std::move(client)) {}

  OtlpTarget target_;
  http::Client client_;
  bool is_failing_ = false;
};

class Exporter {
 public:
  explicit Exporter(TelemetrySettings settings) : settings_(std::move(settings)), finished_(settings_.queue_size) {}
  Exporter(const Exporter&) = delete;
  Exporter& operator=(const Exporter&) = delete;

  ~Exporter() {
    if (is_tracing_) stop_tracing();
    finished_.close();
    running_.cancel();
    if (!senders_.wait(Context().with_timeout(time_for_last_export))) sending_.cancel();
  }

  Result<> start(const Context& ctx) {
    if (settings_.traces) {
      CollectorLink opened = DUNLIN_TRY(CollectorLink::to(ctx, *settings_.traces));
      is_tracing_ = start_tracing(settings_.sampler, finished_);
      if (!is_tracing_) return dunlin::fail(std::errc::invalid_argument, "the process already has a Telemetry");
      if (static constinit std::atomic_flag is_counted; !is_counted.test_and_set()) {
        metrics::registry().counter_function("dunlin_spans_dropped_total", "Spans that did not reach the collector.",
                                             [] { return static_cast<double>(dropped_spans.load()); });
      }
      senders_.go([this, link = std::move(opened)]() mutable { send_spans(link); });
    }
    if (settings_.metrics) {
      CollectorLink opened = DUNLIN_TRY(CollectorLink::to(ctx, *settings_.metrics));
      senders_.go([this, link = std::move(opened)]() mutable { send_metrics(link); });
    }
    return {};
  }

 private:
  void send_spans(CollectorLink& link) const {
    while (const auto first = finished_.recv()) {
      Spans batch = {*first};
      // To wake for each span would cost the server more than the span does.
      constexpr Duration look_period = 20ms;
      const Context delay = running_.with_timeout(settings_.batch_delay);
      while (finished_.size() + 1 < std::min(settings_.batch_size, settings_.queue_size) && sleep(delay, look_period)) {
      }
      for (std::size_t left = std::min(finished_.size(), settings_.batch_size - 1); left != 0; --left)
        batch.push_back(finished_.recv().value());
      if (sending_.done() || !link.send(sending_, encode_spans(settings_.resource, batch)))
        dropped_spans += batch.size();
    }
  }

  void send_metrics(CollectorLink& link) const {
    const SpanRecord::Time start = std::chrono::system_clock::now();
    for (bool is_last = false; !is_last;) {
      is_last = !sleep(running_, settings_.metrics_period);
      std::ignore = recover(
          [&] {
            link.send(sending_, encode_metrics(settings_.resource, MetricSnapshot::of(metrics::registry()), start));
          },
          [] { return "a metric's function"; });
    }
  }

  const TelemetrySettings settings_;
  const Chan<std::shared_ptr<const SpanRecord>> finished_;
  const CancelContext running_ = Context().with_cancel();
  const CancelContext sending_ = Context().with_value(trace_key, {.ids = {}, .is_silent = true}).with_cancel();
  bool is_tracing_ = false;
  WaitGroup senders_;  // last, so that it waits first
};

}  // namespace detail

Telemetry::Telemetry(std::unique_ptr<detail::Exporter> exporter) noexcept : exporter_(std::move(exporter)) {}
Telemetry::Telemetry(Telemetry&& other) noexcept = default;
Telemetry& Telemetry::operator=(Telemetry&& other) noexcept = default;
Telemetry::~Telemetry() = default;

Result<Telemetry> Telemetry::start(const Context& ctx, std::string_view service) {
  detail::TelemetrySettings settings = DUNLIN_TRY(detail::TelemetrySettings::from_environment(service));
  if (!settings.is_on || dunlin::detail::is_simulated()) return Telemetry(nullptr);
  auto exporter = std::make_unique<detail::Exporter>(std::move(settings));
  DUNLIN_TRY(exporter->start(ctx));
  return Telemetry(std::move(exporter));
}

}  // namespace dunlin::http

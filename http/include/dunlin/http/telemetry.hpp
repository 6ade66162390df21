/// @file
/// `Telemetry`: sending traces and metrics to an OpenTelemetry collector.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <memory>
#include <string_view>

namespace dunlin::http::detail {
class Exporter;
}

namespace dunlin::http {

/// Turns tracing on, and sends the process's spans and metrics to a collector, by OTLP over HTTP. It is move-only.
///
/// ```cpp
/// const http::Telemetry telemetry = DUNLIN_TRY(http::Telemetry::start(ctx, "orders"));
/// ```
///
/// The standard `OTEL_*` environment variables set it up. Unless they name an endpoint or an exporter, it does nothing.
/// Goroutines of its own do the sending, so a collector that is slow or dead delays no request.
class [[nodiscard]] Telemetry {
 public:
  /// Reads the environment, and starts. `service` is the service's name, unless `OTEL_SERVICE_NAME` gives another. It
  /// waits only to read a certificate.
  ///
  /// Fails with `std::errc::invalid_argument`, and names the variable, if a value is wrong or is not supported. Fails
  /// too if another Telemetry of the process is tracing.
  [[nodiscard]] static Result<Telemetry> start(const Context& ctx, std::string_view service);

  Telemetry(Telemetry&& other) noexcept;
  Telemetry& operator=(Telemetry&& other) noexcept;

  /// Turns tracing off, and waits for up to two seconds to send what is left.
  ~Telemetry();

 private:
  explicit Telemetry(std::unique_ptr<detail::Exporter> exporter) noexcept;

  std::unique_ptr<detail::Exporter> exporter_;
};

}  // namespace dunlin::http

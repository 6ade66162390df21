#include "telemetry/settings.hpp"

#include <dunlin/http/url.hpp>

#include <charconv>
#include <ranges>

#include "message/random_token.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

/// An empty value counts as none.
struct Variable {
  explicit Variable(std::string variable_name) : name(std::move(variable_name)) {
    const char* text = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): only setenv races with it
    value = text != nullptr ? text : "";
    value.erase(value.find_last_not_of(" \t\r\n") + 1);
    value.erase(0, value.find_first_not_of(" \t\r\n"));
  }

  /// It does not quote the value, which may be a secret.
  [[nodiscard]] std::unexpected<Error> must(std::string_view rule) const {
    return dunlin::fail(std::errc::invalid_argument, fmt::format("{} must {}", name, rule));
  }

  [[nodiscard]] Result<std::size_t> number(std::size_t usual, std::size_t most = 1'000'000'000) const {
    const std::size_t given = value.empty() ? usual : parse_decimal(value).value_or(0);
    if (given == 0 || given > most) return must(fmt::format("be a whole number from 1 to {}", most));
    return given;
  }

  [[nodiscard]] Result<Duration> milliseconds(std::size_t usual) const {
    const std::size_t count = DUNLIN_TRY(number(usual));
    return std::chrono::milliseconds(count);
  }

  [[nodiscard]] Result<std::map<std::string, std::string>> pairs() const {
    std::map<std::string, std::string> all;
    for (const auto piece : std::views::split(value, ',')) {
      const std::string_view pair = trim({piece.begin(), piece.end()});
      const std::size_t equals = pair.find('=');
      if (pair.empty()) continue;
      if (equals == 0 || equals == std::string_view::npos) return must("be a list such as first=1,second=2");
      all[percent_decode(trim(pair.substr(0, equals)))] = percent_decode(trim(pair.substr(equals + 1)));
    }
    return all;
  }

  std::string name;
  std::string value;
};

Variable exporter_variable(std::string_view signal, std::string_view name) {
  Variable own(fmt::format("OTEL_EXPORTER_OTLP_{}_{}", signal, name));
  return own.value.empty() ? Variable(fmt::format("OTEL_EXPORTER_OTLP_{}", name)) : own;
}

Result<std::optional<OtlpTarget>> target_of(std::string_view signal) {
  const Variable exporter(fmt::format("OTEL_{}_EXPORTER", signal));
  const Variable endpoint = exporter_variable(signal, "ENDPOINT");
  if (equal_in_any_case(exporter.value, "none") || (exporter.value.empty() && endpoint.value.empty()))
    return std::nullopt;
  if (!exporter.value.empty() && !equal_in_any_case(exporter.value, "otlp")) return exporter.must("be otlp or none");
  const Variable protocol = exporter_variable(signal, "PROTOCOL");
  if (!protocol.value.empty() && !equal_in_any_case(protocol.value, "http/protobuf")) {
    return protocol.must("be http/protobuf, which collectors take on port 4318");
  }

  const Duration timeout = DUNLIN_TRY(exporter_variable(signal, "TIMEOUT").milliseconds(10'000));
  OtlpTarget target{.url = endpoint.value.empty() ? "http://localhost:4318" : endpoint.value,
                    .headers = {{"Content-Type", "application/x-protobuf"}},
                    .timeout = timeout,
                    .certificate = exporter_variable(signal, "CERTIFICATE").value};
  if (!endpoint.name.contains(signal))
    target.url += (target.url.ends_with('/') ? "v1/" : "/v1/") + in_lower_case(signal);
  if (!target.url.contains("://") || !http::Url::parse(target.url)) return endpoint.must("be an http or https URL");
  const Variable headers = exporter_variable(signal, "HEADERS");
  const auto fields = DUNLIN_TRY(headers.pairs());
  try {
    for (const auto& [name, value] : fields) target.headers.set(name, value);
  } catch (const std::invalid_argument&) {
    return headers.must("have only names and values that a header may have");
  }
  return target;
}

Result<Sampler> sampler_of_environment() {
  const Variable chosen("OTEL_TRACES_SAMPLER");
  const std::string name = in_lower_case(chosen.value.empty() ? "parentbased_always_on" : chosen.value);
  constexpr std::string_view prefix = "parentbased_";
  Sampler sampler{.follows_caller = name.starts_with(prefix)};
  const std::string kind = name.substr(sampler.follows_caller ? prefix.size() : 0);
  if (kind == "always_off") sampler.ratio = 0;
  if (kind == "always_on" || kind == "always_off") return sampler;
  if (kind != "traceidratio")
    return chosen.must("be always_on, always_off or traceidratio, with or without parentbased_");
  const Variable ratio("OTEL_TRACES_SAMPLER_ARG");
  const char* const end = ratio.value.data() + ratio.value.size();
  const bool is_number = std::from_chars(ratio.value.data(), end, sampler.ratio).ptr == end;
  if (!is_number || !(sampler.ratio >= 0 && sampler.ratio <= 1)) return ratio.must("be a number from 0 to 1");
  return sampler;
}

}  // namespace

Result<TelemetrySettings> TelemetrySettings::from_environment(std::string_view service) {
  TelemetrySettings settings;
  if (equal_in_any_case(Variable("OTEL_SDK_DISABLED").value, "true")) return settings;
  settings.traces = DUNLIN_TRY(target_of("TRACES"));
  settings.metrics = DUNLIN_TRY(target_of("METRICS"));
  settings.is_on = settings.traces || settings.metrics;
  if (!settings.is_on) return settings;

  settings.resource = DUNLIN_TRY(Variable("OTEL_RESOURCE_ATTRIBUTES").pairs());
  if (const Variable name("OTEL_SERVICE_NAME"); !name.value.empty()) settings.resource["service.name"] = name.value;
  // Each worker process has totals of its own, which a collector must keep apart.
  settings.resource.insert({{"service.name", std::string(service)},
                            {"service.instance.id", random_token()},
                            {"telemetry.sdk.name", "dunlin"},
                            {"telemetry.sdk.language", "cpp"}});
  settings.sampler = DUNLIN_TRY(sampler_of_environment());
  settings.batch_delay = DUNLIN_TRY(Variable("OTEL_BSP_SCHEDULE_DELAY").milliseconds(5000));
  settings.batch_size = DUNLIN_TRY(Variable("OTEL_BSP_MAX_EXPORT_BATCH_SIZE").number(512));
  settings.queue_size = DUNLIN_TRY(Variable("OTEL_BSP_MAX_QUEUE_SIZE").number(2048, 10'000'000));
  settings.metrics_period = DUNLIN_TRY(Variable("OTEL_METRIC_EXPORT_INTERVAL").milliseconds(60'000));
  return settings;
}

}  // namespace dunlin::http::detail

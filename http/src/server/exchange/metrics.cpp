#include "server/exchange/metrics.hpp"

#include <fmt/format.h>

#include <array>
#include <atomic>

#include "message/short_text.hpp"

namespace dunlin::http::detail {
namespace {

/// The series of one kind of request. Finding them by their labels would be a seventh of a request's instructions.
struct RequestSeries {
  std::string method;
  std::string route;
  int status;
  metrics::Counter count;
  metrics::Histogram duration;
  metrics::Histogram wait;
};

/// A slot is kept for ever by the first kind that falls in it. Any other goes by its labels.
constinit std::array<std::atomic<const RequestSeries*>, 4096> known_series{};

std::atomic<const RequestSeries*>& slot_for(std::string_view method, std::string_view route, int status) noexcept {
  // A route's pattern stays where it is for as long as its router lives.
  const std::size_t key =
      reinterpret_cast<std::uintptr_t>(route.data()) + static_cast<std::size_t>(status) * 31 + method.size();
  constexpr std::size_t golden_ratio = 0x9e3779b97f4a7c15;
  return known_series[(key * golden_ratio >> 32) % known_series.size()];
}

metrics::Counter shed_counter(metrics::Registry& registry, std::string_view reason) {
  return registry.counter("dunlin_http_shed_total", "Requests whose handlers were not run.", {.labels = {"reason"}})
      .with({reason});
}

}  // namespace

ServerMetrics::ServerMetrics(metrics::Registry& registry)
    : connections_(registry.gauge("dunlin_http_connections", "Connections open.").with({})),
      requests_(registry.counter("dunlin_http_requests_total", "Requests answered.",
                                 {.labels = {"method", "route", "status"}})),
      durations_(registry.histogram("dunlin_http_request_duration_seconds",
                                    "From when a request was ready to the end of its response.",
                                    {.labels = {"route"}})),
      waits_(registry.histogram("dunlin_http_request_wait_seconds", "From when a request was ready to its turn.",
                                {.labels = {"route"}})),
      overloads_(shed_counter(registry, "overload")),
      departures_(shed_counter(registry, "caller_gone")) {}

// Making one may park, which must not happen under a static's guard; and two that are made at once are the same.
const ServerMetrics& ServerMetrics::get() {
  const ServerMetrics made(metrics::registry());
  static const auto* const shared = new ServerMetrics(made);
  return *shared;
}

void ServerMetrics::count_request(std::string_view method, std::string_view route, int status, Duration taken,
                                  Duration waited) const {
  const double seconds = std::chrono::duration<double>(taken).count();
  const double wait_seconds = std::chrono::duration<double>(waited).count();
  std::atomic<const RequestSeries*>& slot = slot_for(method, route, status);
  const RequestSeries* known = slot.load(std::memory_order_acquire);  // pairs with the exchange below
  if (known != nullptr && known->status == status && is_same_text(known->route, route) &&
      is_same_text(known->method, method)) [[likely]] {
    known->count.add();
    known->duration.observe(seconds);
    known->wait.observe(wait_seconds);
    return;
  }
  const fmt::format_int digits(status);
  requests_.add(1, {method, route, digits.c_str()});
  durations_.observe(seconds, {route});
  waits_.observe(wait_seconds, {route});
  if (known != nullptr) return;
  const auto* made = new RequestSeries{
      std::string(method),      std::string(route),  status, requests_.with({method, route, digits.c_str()}),
      durations_.with({route}), waits_.with({route})};
  if (!slot.compare_exchange_strong(known, made, std::memory_order_release, std::memory_order_relaxed)) delete made;
}

void ServerMetrics::count_shed(Refusal refusal) const {
  (refusal == Refusal::caller_gone ? departures_ : overloads_).add();
}

void ServerMetrics::count_refusal(int status) const {
  requests_.add(1, {"", "", fmt::format_int(status).c_str()});
}

}  // namespace dunlin::http::detail

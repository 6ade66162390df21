// The steps of answering a request that do not depend on the protocol.
#pragma once

#include "server/server.hpp"
#include "wire/framed_writer.hpp"

namespace dunlin::detail {

/// The handler's response; or a 500, if it panicked or gave a status that cannot be sent; or a 499, if it failed
/// because the caller's time ran out.
http::Response ask_handler(HandlerRef handler, http::Request& request);

/// A handler that did not notice that its request's body was bad has not succeeded; nor has the server failed.
void overrule(http::Response& response, const Error& fault_of_body);

/// The response to a head that the parser has refused.
http::Response refusal_of_head(const Server& server, const Error& error);

/// What is known of a response before it is sent.
inline http::Delivery begin_delivery(const http::Response& response, const Caller& caller) noexcept {
  // Whatever a handler makes of its cancellation, the failure was not the server's.
  return {.status = response.status >= 500 && caller.hung_up() ? http::status_hung_up : response.status};
}

/// Has `stream` write the body, and notes in `delivery` how that went. If it is not complete, the caller must see to
/// it that the client can tell.
void run_stream(http::Stream& stream, FramedWriter& writer, const http::Request& request, http::Delivery& delivery);

/// Times a request, if the server keeps metrics.
class RequestMeter {
 public:
  /// `start` spares it a look at the clock, if that is known.
  explicit RequestMeter(const Server& server, TimePoint start = {}) noexcept
      : metrics_(server.metrics), start_(metrics_ != nullptr && start == TimePoint() ? now() : start) {}

  /// Returns the time, if it looked.
  TimePoint record(const http::Request& request, const http::Delivery& delivery) const {
    if (metrics_ == nullptr) return {};
    const TimePoint end = now();
    metrics_->count_request(request.method(), request.route(), delivery.status, end - start_);
    return end;
  }

 private:
  const ServerMetrics* metrics_;
  TimePoint start_;
};

}  // namespace dunlin::detail

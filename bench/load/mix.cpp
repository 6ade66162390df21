#include "mix.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>
#include <set>

namespace load_tester {
namespace {

std::vector<std::pair<std::string, std::string>> fields_in_http2(RequestSpec& spec) {
  static const std::set<std::string_view> of_http1_alone = {
      "host", "content-length", "connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"};
  spec.url.authorize(spec.headers);
  std::vector<std::pair<std::string, std::string>> fields = {
      {":method", spec.method},
      {":scheme", spec.url.secure ? "https" : "http"},
      {":authority", std::string(spec.headers.get("Host").value_or(spec.url.authority))},
      {":path", spec.url.target}};
  for (const http::Field field : spec.headers) {
    std::string name = boost::to_lower_copy(std::string(field.name));
    if (!of_http1_alone.contains(name) && (name != "te" || field.value == "trailers"))
      fields.emplace_back(std::move(name), field.value);
  }
  if (spec.body) fields.emplace_back("content-length", std::to_string(spec.body->size()));
  return fields;
}

}  // namespace

Result<Request> Request::make(RequestSpec spec, bool http2) {
  if (spec.method.empty()) spec.method = spec.body ? "POST" : "GET";
  if (!http::Headers::is_name(spec.method)) {
    return fail(std::errc::invalid_argument, fmt::format("{:?} is not a valid HTTP method", spec.method));
  }
  Request request{spec.method, spec.url.target, spec.expect_status, std::move(spec.expect_body)};
  if (http2) request.http2_fields = fields_in_http2(spec);
  std::string body = std::move(spec.body).value_or("");
  if (http2) {
    request.http2_body = std::move(body);
    return request;
  }
  http::ClientRequest plain{.method = spec.method, .headers = std::move(spec.headers), .body = std::move(body)};
  request.http1 = DUNLIN_TRY(http::PreparedRequest::make(spec.url, std::move(plain)));
  return request;
}

Result<> Mix::add(RequestSpec spec, bool http2) {
  const double weight = spec.weight;
  Request request = DUNLIN_TRY(Request::make(std::move(spec), http2));
  if (weight == 0) return {};
  requests_.push_back(std::move(request));
  weight_so_far_.push_back(weight + (weight_so_far_.empty() ? 0 : weight_so_far_.back()));
  return {};
}

// The multiples of the golden ratio fall more evenly between two whole numbers than those of any other.
const Request& Mix::at(std::uint64_t turn) const noexcept {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  const double point = std::ldexp(static_cast<double>(turn * golden_ratio), -64) * weight_so_far_.back();
  const auto found = std::upper_bound(weight_so_far_.begin(), weight_so_far_.end() - 1, point);
  return requests_[static_cast<std::size_t>(found - weight_so_far_.begin())];
}

std::string Mix::methods() const {
  std::set<std::string_view> distinct;
  for (const Request& request : requests_) distinct.insert(request.method);
  return fmt::format("{}", fmt::join(distinct, ", "));
}

}  // namespace load_tester

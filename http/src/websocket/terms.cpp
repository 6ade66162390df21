#include "websocket/terms.hpp"

#include <dunlin/core/local.hpp>

#include <algorithm>
#include <array>

namespace dunlin::http::detail::ws {

Terms::Shared Terms::share(const http::WebSocketLimits& limits, Agreement agreement) {
  static constinit const PerThread<std::array<Shared, 8>> of_thread;
  auto& recent = *of_thread;
  const auto is_same = [&](const Shared& each) {
    return each && each->limits == limits && each->agreement == agreement;
  };
  if (const auto found = std::ranges::find_if(recent, is_same); found != recent.end()) return *found;
  std::shift_right(recent.begin(), recent.end(), 1);
  return recent.front() = new Terms(limits, std::move(agreement));
}

}  // namespace dunlin::http::detail::ws

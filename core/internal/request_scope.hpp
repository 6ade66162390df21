// How a server tells the runtime which route a goroutine is working for.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/function_ref.hpp>

#include <cstdint>
#include <string_view>

namespace dunlin::detail {

struct Goroutine;

/// A route, of which the runtime learns how its requests treat their threads. Zero stands for a goroutine's spawn site.
using OriginId = std::uint16_t;

/// `name` is for messages. The same name gives the same id.
[[nodiscard]] OriginId origin_named(std::string_view name);

/// Lasts for one request. Its user code begins with `enter_route`.
class RequestScope {
 public:
  RequestScope() noexcept;
  RequestScope(const RequestScope&) = delete;
  RequestScope& operator=(const RequestScope&) = delete;
  ~RequestScope();

 private:
  Goroutine* goroutine_;
};

/// Parks, if the route's requests hold threads and there are none to spare. False if the request is to be refused.
/// Outside a RequestScope it does nothing.
[[nodiscard]] bool enter_route(OriginId route, FunctionRef<Context()> context);

}  // namespace dunlin::detail

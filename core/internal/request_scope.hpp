// How a server tells the runtime which route a goroutine is working for.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/priority.hpp>
#include <dunlin/detail/function_ref.hpp>

#include <array>
#include <cstdint>
#include <string_view>

namespace dunlin::detail {

class Backtrace;
struct Goroutine;

/// A route, of which the runtime learns how its requests treat their threads. Zero stands for a goroutine's spawn site.
using OriginId = std::uint16_t;

/// `name` is for messages. The same name gives the same id.
[[nodiscard]] OriginId origin_named(std::string_view name);

/// What the dump and the live page show of a request. Its views outlive its RequestScope.
struct RequestNote {
  TimePoint start;
  std::string_view method;
  std::string_view path;
  Backtrace* waited_at = nullptr;  // owned; where it waited longest
  Duration longest_wait = {};
  bool is_answered = false;
  std::uint8_t id_size = 0;
  std::array<char, 46> id;
};

/// For the calling goroutine's request, if it has one. A long id is cut short.
void note_request_id(std::string_view id) noexcept;

/// Lasts for one request. Its user code begins with `enter_route`.
class RequestScope {
 public:
  RequestScope(TimePoint start, std::string_view method, std::string_view path) noexcept;
  RequestScope(const RequestScope&) = delete;
  RequestScope& operator=(const RequestScope&) = delete;
  ~RequestScope();

  /// Comes when the handler has returned.
  void end_handler() noexcept;
  /// Offers the request to the live page.
  void note_slow(Duration taken, int status) const;
  /// Says how long the request took once it had its turn, from which the runtime learns whether its route is costly.
  void note_cost(Duration taken) const noexcept;

 private:
  Goroutine* goroutine_;
  RequestNote note_;
};

/// When the netpoller found the input that last woke the calling goroutine.
struct Arrival {
  TimePoint seen = never;     // if that is not known
  bool may_be_older = false;  // the netpoller had not been keeping up with the kernel
};

/// It tells of each only once. With `is_in_doubt`, the input may have come before the netpoller was watching.
[[nodiscard]] Arrival take_arrival(bool is_in_doubt) noexcept;

/// No pool refuses the handler of such a route.
void mark_as_critical(OriginId route) noexcept;
[[nodiscard]] bool is_in_critical_route() noexcept;

/// True if the route is cheap and harmless, so that the next three calls are not needed.
[[nodiscard]] bool try_enter_route(OriginId route) noexcept;

/// Whether a request for `route` that has `waited` is to `wait_for_turn`. Outside a RequestScope it never is.
[[nodiscard]] bool must_wait_for_turn(OriginId route, Duration waited) noexcept;
/// Parks in the lobby (sched/lobby.hpp), and adds that time to `waited`. False if the request is to be refused.
[[nodiscard]] bool wait_for_turn(OriginId route, Priority priority, Duration& waited) noexcept;

/// Parks, if the route's requests hold threads and there are none to spare. False if the request is to be refused.
/// Outside a RequestScope it does nothing.
[[nodiscard]] bool enter_route(OriginId route, FunctionRef<Context()> context);

}  // namespace dunlin::detail

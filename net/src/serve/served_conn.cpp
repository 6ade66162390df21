#include "net/internal/served_conn.hpp"

#include <algorithm>

namespace dunlin::net::detail {

bool ServedConn::resume(Event event) {
  if (event != Event::interrupt) return serve(event);
  if (drain().done()) {
    shorten_wait(after(seat_.acceptor().idle_time_in_drain(std::max(idle_since() - now(), Duration()))));
    return true;
  }
  // It was chosen to make room. If a request came first, another will be.
  return now() - idle_since() < idle_grace || has_waiting_input() || serve(Event::timeout);
}

}  // namespace dunlin::net::detail

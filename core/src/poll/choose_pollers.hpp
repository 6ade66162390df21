#pragma once

#include <dunlin/core/options.hpp>
#include <dunlin/core/result.hpp>

#include <memory>
#include <vector>

#include "poll/netpoller.hpp"

namespace dunlin::detail {

struct Pollers {
  Poller kind;
  std::vector<std::unique_ptr<Netpoller>> each;
};

/// Makes `count` netpollers of one kind. `automatic` falls back to epoll, and says why.
Result<Pollers> choose_pollers(Poller wanted, std::size_t count);

/// For a process whose sibling will say why.
void keep_fallback_quiet() noexcept;

}  // namespace dunlin::detail

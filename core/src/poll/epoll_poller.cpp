// The netpoller for where io_uring is refused. It reports readiness, and goroutines make their own system calls.
#include <poll.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "base/clock.hpp"
#include "poll/netpoller.hpp"

namespace dunlin::detail {
namespace {

class EpollPoller final : public Netpoller {
 public:
  using Netpoller::Netpoller;

  Result<> receive(Descriptor& descriptor) override { return watch(descriptor, Direction::in); }
  void send(Descriptor& /*descriptor*/) override { std::abort(); }
  [[nodiscard]] bool batches_sends() const noexcept override { return false; }

  void poll(Duration timeout, ReadyList& ready) noexcept override {
    set().free_retired();
    // epoll_wait counts in milliseconds. Round down, and spend the last fraction in a call that takes nanoseconds.
    const auto whole_ms = std::chrono::floor<std::chrono::milliseconds>(timeout).count();
    if (whole_ms == 0 && timeout > Duration::zero()) {
      pollfd readable{.fd = set().fd(), .events = POLLIN, .revents = 0};
      const timespec limit = to_timespec(timeout);
      if (ppoll(&readable, 1, &limit, nullptr) <= 0) return;
    }
    set().harvest(whole_ms > INT_MAX ? -1 : static_cast<int>(whole_ms), ready);
  }
};

}  // namespace

Result<std::unique_ptr<Netpoller>> make_epoll_poller() {
  return std::make_unique<EpollPoller>(DUNLIN_TRY(EpollSet::create()));
}

}  // namespace dunlin::detail

// The netpoller for where io_uring is refused. It reports readiness, and goroutines make their own system calls.
#include <cstdlib>

#include "poll/netpoller.hpp"

namespace dunlin::detail {
namespace {

class EpollPoller final : public Netpoller {
 public:
  using Netpoller::Netpoller;

  void send(Descriptor& /*descriptor*/) override { std::abort(); }
  [[nodiscard]] bool batches_sends() const noexcept override { return false; }

  void flush(ReadyList& /*ready*/) noexcept override {}
  void poll(Duration timeout, ReadyList& ready) noexcept override { set().harvest(timeout, ready, nullptr); }
};

}  // namespace

Result<std::unique_ptr<Netpoller>> make_epoll_poller() {
  return std::make_unique<EpollPoller>(DUNLIN_TRY(EpollSet::create()));
}

}  // namespace dunlin::detail

// The netpoller for where io_uring is refused. It reports readiness, and goroutines make their own system calls.
#include "poll/netpoller.hpp"

namespace dunlin::detail {
namespace {

class EpollPoller final : public Netpoller {
 public:
  explicit EpollPoller(EpollSet::Shared set) noexcept : Netpoller(std::move(set), /*has_ring=*/false) {}

  void flush(ReadyList& /*ready*/) noexcept override {}
  void poll(Duration timeout, Woken& woken) noexcept override { set().harvest(timeout, woken, nullptr); }
};

}  // namespace

Result<std::unique_ptr<Netpoller>> make_epoll_poller() {
  return std::make_unique<EpollPoller>(DUNLIN_TRY(EpollSet::create()));
}

}  // namespace dunlin::detail

// The io_uring netpoller. A poll makes three system calls, however many goroutines it serves: one for all the sends,
// one to ask epoll what is ready, and one to receive from all of that.
//
// Every request finishes at submission, with whatever the socket could give or take. One that waited would belong to
// the thread that submitted it, and that thread goes on to run user code: the completion would interrupt its system
// calls, or be held up by them.
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "poll/netpoller.hpp"
#include "poll/ring.hpp"

namespace dunlin::detail {
namespace {

constexpr int send_flags = MSG_DONTWAIT | MSG_NOSIGNAL;

/// Most requests fit one; the reader takes the rest of a longer one from the socket itself. It is an odd number of
/// cache lines, so that the slots' first lines do not all fall in the same cache set.
using Slot = std::array<char, 2048 + 64>;

/// Whether a request failed through no fault of its socket.
bool worth_retrying(int result) noexcept {
  return result == -EAGAIN || result == -ENOBUFS || result == -EINTR || result == -ENOMEM;
}

void received(Descriptor& descriptor, int result, const Slot& slot) {
  Locked locked(descriptor.lock);
  if (result > 0) {
    descriptor.inbox.append({slot.data(), static_cast<std::size_t>(result)});
    descriptor.in.ready = result == std::ssize(slot);
  } else if (!worth_retrying(result)) {
    descriptor.in.fail(-result);
  }
  descriptor.drop_hold(locked);
}

void sent(Descriptor& descriptor, int result, ReadyList& ready) noexcept {
  Locked locked(descriptor.lock);
  descriptor.is_sending = false;
  if (result >= 0) {
    descriptor.outbox.consume(static_cast<std::size_t>(result));
  } else if (!worth_retrying(result)) {
    descriptor.out.fail(-result);
  }
  if (descriptor.outbox.empty()) {
    descriptor.outbox.reset();
  } else {
    descriptor.report_stall(ready);
  }
  descriptor.out.wake(ready);
  descriptor.drop_hold(locked);
}

class UringPoller final : public Netpoller {
 public:
  explicit UringPoller(EpollSet::Shared set) noexcept : Netpoller(std::move(set), /*has_ring=*/true) {}

  Result<> open(unsigned entries) { return ring_.open(entries); }

  void flush(ReadyList& ready) noexcept override {
    const auto prepare = [this](io_uring_sqe& sqe, std::size_t i) {
      const std::string_view bytes = writers_[i]->outbox.view();
      io_uring_prep_send(&sqe, writers_[i]->fd, bytes.data(), bytes.size(), send_flags);
    };
    ring_.run(writers_.size(), prepare, [&](std::size_t i, int result) { sent(*writers_[i], result, ready); });
    writers_.clear();
  }

  void poll(Duration timeout, Woken& woken) noexcept override {
    flush(woken.ready);
    Readers readers;
    set().harvest(woken.ready.empty() ? timeout : Duration::zero(), woken, &readers);
    const auto prepare = [&](io_uring_sqe& sqe, std::size_t i) {
      io_uring_prep_recv(&sqe, readers[i]->fd, slots_[i].data(), sizeof(Slot), MSG_DONTWAIT);
    };
    ring_.run(readers.size(), prepare, [&](std::size_t i, int result) { received(*readers[i], result, slots_[i]); });
  }

 private:
  Ring ring_;
  std::array<Slot, Readers::static_capacity> slots_;  // not initialized, so that only those in use cost memory
};

}  // namespace

Result<std::unique_ptr<Netpoller>> make_uring_poller(unsigned entries) {
  auto poller = std::make_unique<UringPoller>(DUNLIN_TRY(EpollSet::create()));
  DUNLIN_TRY(poller->open(entries));
  return poller;
}

}  // namespace dunlin::detail

// The io_uring netpoller. Receives and sends from many goroutines reach the kernel in one system call.
//
// A receive is one-shot, which keeps TCP's back-pressure, and takes a provided buffer only once bytes have come.
// A send never waits: it finishes at submission, with whatever fitted. Anything out of the ordinary (no free buffer,
// a full socket, the thread that armed the request gone) just tells the goroutine to make the system call itself.
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <vector>

#include "base/clock.hpp"
#include "poll/netpoller.hpp"
#include "poll/ring.hpp"

namespace dunlin::detail {
namespace {

/// The low bits of a request's `user_data`. Above them is its Descriptor, or for `readiness` a thread.
enum class Operation : std::uint64_t { receive, send, readiness, cancel };
constexpr std::uint64_t operation_mask = 3;

constexpr Duration shutdown_limit = 1s;

std::uint64_t tag(Descriptor& descriptor, Operation operation) noexcept {
  return reinterpret_cast<std::uintptr_t>(&descriptor) | std::to_underlying(operation);
}

Operation operation_of(std::uint64_t request) noexcept {
  return static_cast<Operation>(request & operation_mask);
}

Descriptor& descriptor_of(std::uint64_t request) noexcept {
  return *reinterpret_cast<Descriptor*>(request & ~operation_mask);  // NOLINT(performance-no-int-to-ptr)
}

/// Whether a request failed through no fault of its socket.
bool worth_retrying(int result) noexcept {
  return result == -EAGAIN || result == -ENOBUFS || result == -ECANCELED || result == -EINTR || result == -ENOMEM ||
         result == -EFAULT;
}

class UringPoller final : public Netpoller {
 public:
  using Netpoller::Netpoller;

  Result<> open(unsigned entries) { return ring_.open(entries); }

  Result<> receive(Descriptor& descriptor) override {
    enqueue(descriptor, descriptor.in, Operation::receive);
    return {};
  }

  void send(Descriptor& descriptor) override { enqueue(descriptor, descriptor.out, Operation::send); }
  [[nodiscard]] bool batches_sends() const noexcept override { return true; }

  void poll(Duration timeout, ReadyList& ready) noexcept override {
    set().free_retired();
    if (std::ranges::find(watching_set_, readiness_request_) == watching_set_.end()) {
      batch_.push_back(readiness_request_);
      watching_set_.push_back(readiness_request_);
    }
    prepare_batch();
    ring_.enter(batch_.empty() ? timeout : Duration::zero());
    ring_.reap([&](const io_uring_cqe& cqe, std::string_view bytes) { complete(cqe, bytes, ready); });
  }

  // A request is completed by the thread that submitted it, and the last one may be stuck in a wait for the disk.
  // Wake-ups cannot depend on that, so this thread polls the set too.
  void adopt(pid_t thread) noexcept override {
    readiness_request_ =
        static_cast<std::uint64_t>(thread) * (operation_mask + 1) + std::to_underlying(Operation::readiness);
  }

  void shut_down(ReadyList& ready) noexcept override {
    const TimePoint limit = real_now() + shutdown_limit;
    if (pending_ != 0) batch_.push_back(std::to_underlying(Operation::cancel));
    while (pending_ != 0 && real_now() < limit) poll(10ms, ready);
    if (pending_ != 0) ring_.leak_buffers();
  }

 private:
  // Requests wait in a vector, not in the ring, so that making one never needs a system call or finds no room.
  void enqueue(Descriptor& descriptor, Descriptor::Side& side, Operation operation) {
    batch_.push_back(tag(descriptor, operation));
    side.in_ring = true;
    ++descriptor.holds;
    ++pending_;
  }

  void prepare_batch() noexcept {
    auto next = batch_.begin();
    for (; next != batch_.end(); ++next) {
      io_uring_sqe* sqe = ring_.next_entry();
      if (sqe == nullptr) break;
      prepare(*sqe, *next);
      sqe->user_data = *next;
    }
    batch_.erase(batch_.begin(), next);
  }

  void prepare(io_uring_sqe& sqe, std::uint64_t request) noexcept {
    switch (operation_of(request)) {
      case Operation::receive:
        io_uring_prep_recv(&sqe, descriptor_of(request).fd, nullptr, Ring::buffer_size, 0);
        sqe.flags = IOSQE_BUFFER_SELECT;
        sqe.buf_group = Ring::buffer_group;
        sqe.ioprio = IORING_RECVSEND_POLL_FIRST;  // or an empty buffer ring would fail an idle socket
        break;
      case Operation::send: {
        const std::string_view bytes = descriptor_of(request).outbox.view();
        io_uring_prep_send(&sqe, descriptor_of(request).fd, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        break;
      }
      case Operation::readiness: io_uring_prep_poll_add(&sqe, set().fd(), POLLIN); break;
      case Operation::cancel: io_uring_prep_cancel64(&sqe, 0, IORING_ASYNC_CANCEL_ANY); break;
    }
  }

  void complete(const io_uring_cqe& cqe, std::string_view bytes, ReadyList& ready) noexcept {
    const Operation operation = operation_of(cqe.user_data);
    if (operation == Operation::cancel) return;
    if (operation == Operation::readiness) {
      std::erase(watching_set_, cqe.user_data);
      set().harvest(0, ready);
      return;
    }
    --pending_;
    Descriptor& descriptor = descriptor_of(cqe.user_data);
    Locked locked(descriptor.lock);
    if (operation == Operation::receive) {
      received(descriptor, cqe, bytes, ready);
    } else {
      sent(descriptor, cqe.res, ready);
    }
    descriptor.drop_hold(locked);
  }

  static void received(Descriptor& descriptor, const io_uring_cqe& cqe, std::string_view bytes, ReadyList& ready) {
    Descriptor::Side& in = descriptor.in;
    in.in_ring = false;
    if (cqe.res > 0) {
      descriptor.inbox.append(bytes);
      in.ready = bytes.size() == Ring::buffer_size;
    } else if (worth_retrying(cqe.res)) {
      in.ready = true;
    } else {
      in.error = cqe.res == 0 ? Descriptor::ended : static_cast<std::int16_t>(-cqe.res);
    }
    in.wake(ready);
  }

  static void sent(Descriptor& descriptor, int result, ReadyList& ready) noexcept {
    descriptor.out.in_ring = false;
    if (result >= 0) {
      descriptor.outbox.consume(static_cast<std::size_t>(result));
    } else if (!worth_retrying(result) && descriptor.out.error == 0) {
      descriptor.out.error = static_cast<std::int16_t>(-result);
    }
    if (descriptor.outbox.empty()) {
      descriptor.outbox.reset();
    } else {
      descriptor.report_stall(ready);
    }
    descriptor.out.wake(ready);
  }

  Ring ring_;
  std::vector<std::uint64_t> batch_;
  std::size_t pending_ = 0;  // receives and sends, in the batch or in the kernel
  std::uint64_t readiness_request_ = std::to_underlying(Operation::readiness);
  std::vector<std::uint64_t> watching_set_;  // the readiness requests that are pending, one for each thread
};

}  // namespace

Result<std::unique_ptr<Netpoller>> make_uring_poller(unsigned entries) {
  auto poller = std::make_unique<UringPoller>(DUNLIN_TRY(EpollSet::create()));
  DUNLIN_TRY(poller->open(entries));
  return poller;
}

}  // namespace dunlin::detail

#include "poll/epoll_set.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <array>
#include <climits>

#include "base/clock.hpp"
#include "core/internal/kernel.hpp"

namespace dunlin::detail {
namespace {

constexpr int harvest_batch = Readers::static_capacity;
constexpr std::size_t retired_per_wakeup = 1024;

constexpr std::uint32_t failure_events = EPOLLERR | EPOLLHUP;
// A read stops short at a FIN and at urgent data, and neither brings another edge.
constexpr std::uint32_t hangup_events = EPOLLRDHUP | EPOLLPRI;

bool has_unread_bytes(const Descriptor& descriptor) noexcept {
  int count = 0;
  return kernel.count_bytes(descriptor.fd, FIONREAD, &count) == 0 && count != 0;
}

/// Whether nobody outside the process can be waiting for what its reader will do.
bool is_deserted(const Descriptor& descriptor, std::uint32_t events) noexcept {
  if (!descriptor.was_accepted || descriptor.closed) return false;
  return (events & failure_events) != 0 || ((events & EPOLLRDHUP) != 0 && !has_unread_bytes(descriptor));
}

void deliver(Descriptor& descriptor, std::uint32_t events, Woken& woken, Readers* readers) noexcept {
  const std::scoped_lock lock(descriptor.lock);
  ReadyList& for_input = is_deserted(descriptor, events) ? woken.bereft : woken.ready;
  if ((events & (hangup_events | failure_events)) != 0) descriptor.reads_stop_short = true;
  if ((events & (EPOLLIN | hangup_events | failure_events)) != 0) {
    descriptor.in.ready = true;
    if (descriptor.in.wake(for_input) && readers != nullptr && descriptor.takes_bytes && !descriptor.reads_stop_short) {
      ++descriptor.holds;
      readers->push_back(&descriptor);
    }
  }
  if ((events & (EPOLLOUT | failure_events)) != 0) {
    descriptor.out.ready = true;
    descriptor.out.wake(woken.ready);
  }
  if ((events & (EPOLLRDHUP | failure_events)) != 0) {
    if (descriptor.hangup != Hangup::reset) {
      descriptor.hangup = (events & failure_events) != 0 ? Hangup::reset : Hangup::finished;
    }
    if (descriptor.on_hangup != nullptr) descriptor.on_hangup->notify(for_input);
  }
}

}  // namespace

Result<EpollSet::Shared> EpollSet::create() {
  UniqueFd epoll(epoll_create1(EPOLL_CLOEXEC));
  if (!epoll) return fail(system_error(errno).wrap("epoll_create1"));
  UniqueFd wakeup(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!wakeup) return fail(system_error(errno).wrap("eventfd"));
  // Every write is a new edge, so the counter is never read.
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = nullptr}};
  if (epoll_ctl(epoll.get(), EPOLL_CTL_ADD, wakeup.get(), &event) < 0) {
    return fail(system_error(errno).wrap("epoll_ctl"));
  }
  return Shared(new EpollSet(std::move(epoll), std::move(wakeup)));
}

Result<> EpollSet::subscribe(Descriptor& descriptor, Descriptor::Interest interest) {
  if (descriptor.home && descriptor.home->is_orphaned()) {
    kernel.epoll_ctl(descriptor.home->fd(), EPOLL_CTL_DEL, descriptor.fd, nullptr);
    descriptor.home = nullptr;
    descriptor.watched = 0;
  }
  std::uint8_t wanted = descriptor.watched | interest;
  if (interest == Descriptor::in_input) wanted |= Descriptor::in_hangup;

  epoll_event event{.events = EPOLLET, .data = {.ptr = &descriptor}};
  if ((wanted & Descriptor::in_input) != 0) event.events |= EPOLLIN | hangup_events;
  if ((wanted & Descriptor::in_room) != 0) event.events |= EPOLLOUT;
  if ((wanted & Descriptor::in_hangup) != 0) event.events |= EPOLLRDHUP;
  const int status = descriptor.home ? kernel.epoll_ctl(descriptor.home->fd(), EPOLL_CTL_MOD, descriptor.fd, &event)
                                     : kernel.epoll_ctl(fd(), EPOLL_CTL_ADD, descriptor.fd, &event);
  if (status < 0) return fail(system_error(errno).wrap("epoll_ctl"));
  if (!descriptor.home) descriptor.home = this;
  descriptor.watched = wanted;
  return {};
}

void EpollSet::harvest(Duration timeout, Woken& woken, Readers* readers) noexcept {
  free_retired();
  // epoll_wait counts in milliseconds. Round down, and spend the last fraction in a call that takes nanoseconds.
  const auto whole_ms = std::chrono::floor<std::chrono::milliseconds>(timeout).count();
  if (whole_ms == 0 && timeout > Duration::zero()) {
    pollfd readable{.fd = fd(), .events = POLLIN, .revents = 0};
    const timespec limit = to_timespec(timeout);
    if (ppoll(&readable, 1, &limit, nullptr) <= 0) return;
  }
  std::array<epoll_event, harvest_batch> events;
  const int count =
      kernel.epoll_wait(fd(), events.data(), harvest_batch, whole_ms > INT_MAX ? -1 : static_cast<int>(whole_ms));
  woken.is_all = count >= 0 && count < harvest_batch;
  if (count < smallest_batch) readers = nullptr;
  for (int i = 0; i < count; ++i) {
    const epoll_event event = events[static_cast<std::size_t>(i)];
    if (event.data.ptr != nullptr) deliver(*static_cast<Descriptor*>(event.data.ptr), event.events, woken, readers);
  }
}

void EpollSet::free_retired() noexcept {
  if (!any_retired_.load(std::memory_order_relaxed)) return;
  std::unique_lock lock(lock_);
  const std::vector<Descriptor*> retired = std::exchange(retired_, {});
  any_retired_.store(false, std::memory_order_relaxed);
  lock.unlock();
  for (Descriptor* descriptor : retired) descriptor->disown();
}

void EpollSet::retire(Descriptor& descriptor) noexcept {
  // Closing is not enough: between a fork and its exec, a child keeps the registration alive.
  kernel.epoll_ctl(fd(), EPOLL_CTL_DEL, descriptor.fd, nullptr);
  std::unique_lock lock(lock_);
  retired_.push_back(&descriptor);
  any_retired_.store(true, std::memory_order_relaxed);
  const bool many = retired_.size() % retired_per_wakeup == 0;
  lock.unlock();
  if (many) wake();
}

void EpollSet::wake() const noexcept {
  eventfd_write(wakeup_.get(), 1);
}

}  // namespace dunlin::detail

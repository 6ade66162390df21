#include "poll/epoll_set.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <climits>

#include "base/clock.hpp"

namespace dunlin::detail {
namespace {

constexpr int harvest_batch = Readers::static_capacity;
constexpr std::size_t retired_per_wakeup = 1024;

constexpr std::uint32_t failure_events = EPOLLERR | EPOLLHUP;
// A read stops short at a FIN and at urgent data, and neither brings another edge.
constexpr std::uint32_t hangup_events = EPOLLRDHUP | EPOLLPRI;

void deliver(Descriptor& descriptor, std::uint32_t events, ReadyList& ready, Readers* readers) noexcept {
  const std::scoped_lock lock(descriptor.lock);
  if ((events & (hangup_events | failure_events)) != 0) descriptor.reads_stop_short = true;
  if ((events & (EPOLLIN | hangup_events | failure_events)) != 0) {
    descriptor.in.ready = true;
    if (descriptor.in.wake(ready) && readers != nullptr && descriptor.takes_bytes && !descriptor.reads_stop_short) {
      ++descriptor.holds;
      readers->push_back(&descriptor);
    }
  }
  if ((events & (EPOLLOUT | failure_events)) != 0) {
    descriptor.out.ready = true;
    descriptor.out.wake(ready);
  }
  if ((events & (EPOLLRDHUP | failure_events)) != 0) {
    descriptor.hangup = std::max(descriptor.hangup, (events & failure_events) != 0 ? Hangup::reset : Hangup::finished);
    if (descriptor.on_hangup != nullptr) descriptor.on_hangup->notify(ready);
  }
}

}  // namespace

Result<std::shared_ptr<EpollSet>> EpollSet::create() {
  UniqueFd epoll(epoll_create1(EPOLL_CLOEXEC));
  if (!epoll) return fail(system_error(errno).wrap("epoll_create1"));
  UniqueFd wakeup(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!wakeup) return fail(system_error(errno).wrap("eventfd"));
  // Every write is a new edge, so the counter is never read.
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = nullptr}};
  if (epoll_ctl(epoll.get(), EPOLL_CTL_ADD, wakeup.get(), &event) < 0) {
    return fail(system_error(errno).wrap("epoll_ctl"));
  }
  return std::make_shared<EpollSet>(std::move(epoll), std::move(wakeup));
}

Result<> EpollSet::watch(Descriptor& descriptor, Direction direction) {
  return subscribe(descriptor, descriptor.side(direction).watched);
}

Result<> EpollSet::watch_hangup(Descriptor& descriptor) {
  return subscribe(descriptor, descriptor.hangup_watched);
}

/// `interest` is one of the descriptor's three flags.
Result<> EpollSet::subscribe(Descriptor& descriptor, bool& interest) {
  if (descriptor.home && descriptor.home->orphaned_.load(std::memory_order_acquire)) {
    epoll_ctl(descriptor.home->fd(), EPOLL_CTL_DEL, descriptor.fd, nullptr);
    descriptor.home = nullptr;
    descriptor.in.watched = descriptor.out.watched = descriptor.hangup_watched = false;
  }
  if (std::exchange(interest, true)) return {};

  epoll_event event{.events = EPOLLET, .data = {.ptr = &descriptor}};
  if (descriptor.in.watched) event.events |= EPOLLIN | hangup_events;
  if (descriptor.out.watched) event.events |= EPOLLOUT;
  if (descriptor.hangup_watched) event.events |= EPOLLRDHUP;
  const int status = descriptor.home ? epoll_ctl(descriptor.home->fd(), EPOLL_CTL_MOD, descriptor.fd, &event)
                                     : epoll_ctl(fd(), EPOLL_CTL_ADD, descriptor.fd, &event);
  if (status < 0) {
    interest = false;
    return fail(system_error(errno).wrap("epoll_ctl"));
  }
  if (!descriptor.home) descriptor.home = shared_from_this();
  descriptor.hangup_watched |= descriptor.in.watched;
  return {};
}

void EpollSet::harvest(Duration timeout, ReadyList& ready, Readers* readers) noexcept {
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
      epoll_wait(fd(), events.data(), harvest_batch, whole_ms > INT_MAX ? -1 : static_cast<int>(whole_ms));
  if (count < smallest_batch) readers = nullptr;
  for (int i = 0; i < count; ++i) {
    const epoll_event event = events[static_cast<std::size_t>(i)];
    if (event.data.ptr != nullptr) deliver(*static_cast<Descriptor*>(event.data.ptr), event.events, ready, readers);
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
  epoll_ctl(fd(), EPOLL_CTL_DEL, descriptor.fd, nullptr);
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

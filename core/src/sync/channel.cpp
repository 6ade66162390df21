#include "sync/channel.hpp"

#include <stdexcept>

namespace dunlin::detail {
namespace {

template <Activity Side>
[[gnu::noinline]] Transfer transfer_or_wait(Channel* channel, void* value, const Context* ctx) noexcept {
  if (channel == nullptr) [[unlikely]] {
    if (ctx != nullptr) ctx->wait();
    return Transfer::none;
  }
  if (ctx == nullptr) offer_simulated_switch();
  const RuntimeCall call(ctx != nullptr ? RuntimeCall::may_park : RuntimeCall::never_parks);
  std::unique_lock lock = channel->acquire();
  Parker* woken = nullptr;
  const Transfer transfer = Side == Activity::chan_send ? channel->offer(value, woken) : channel->take(value, woken);
  if (transfer != Transfer::none || ctx == nullptr) {
    lock.unlock();
    if (woken != nullptr) ready(call, *woken);
    return transfer;
  }
  ChannelWaiter waiter;
  waiter.value = value;
  channel->expect_waiter();
  wait_as(waiter, Side == Activity::chan_send ? channel->senders : channel->receivers, lock, call, Side, *ctx);
  return waiter.transfer;
}

/// One send or one receive. With no `ctx` it does not wait.
template <Activity Side>
[[gnu::always_inline]] inline Transfer communicate(Channel* channel, void* value, const Context* ctx) noexcept {
  if (channel != nullptr) {
    const Channel::Quick quick =
        Side == Activity::chan_send ? channel->put_quickly(value) : channel->take_quickly(value);
    if (quick == Channel::Quick::done) return Transfer::done;
  }
  return transfer_or_wait<Side>(channel, value, ctx);
}

}  // namespace

Channel::Channel(const ElementType& type, std::size_t capacity)
    : type_(type), value_size_(type.size), capacity_(capacity), may_be_biased_(capacity != 0 && type.is_trivial) {
  if (capacity > PTRDIFF_MAX / type.size) throw std::length_error("a channel's capacity is negative, or too large");
  if (capacity == 0) return;
  ring_ = head_ = tail_ =
      static_cast<std::byte*>(::operator new(capacity * type.size, std::align_val_t{type.alignment}));
  ring_end_ = ring_ + capacity * type.size;
}

Channel::~Channel() {
  for (std::size_t i = 0; i < size_; ++i) type_.destroy(advance(head_));
  ::operator delete(ring_, std::align_val_t{type_.alignment});
}

bool Channel::close(ReadyList& woken) noexcept {
  for (WaitQueue* queue : {&receivers, &senders}) {
    while (const ChannelWaiter* waiter = complete_first(*queue, Transfer::closed)) woken.push(*waiter->parker);
  }
  is_simple_ = false;
  return !std::exchange(closed_, true);
}

std::shared_ptr<Channel> make_channel(const ElementType& type, std::size_t capacity) {
  return std::make_shared<Channel>(type, capacity);
}

Transfer try_send_to(Channel* channel, void* value) noexcept {
  return communicate<Activity::chan_send>(channel, value, nullptr);
}

Transfer try_receive_from(Channel* channel, void* landing) noexcept {
  return communicate<Activity::chan_receive>(channel, landing, nullptr);
}

Transfer send_to(Channel* channel, void* value, const Context& ctx) noexcept {
  return communicate<Activity::chan_send>(channel, value, &ctx);
}

Transfer receive_from(Channel* channel, void* landing, const Context& ctx) noexcept {
  return communicate<Activity::chan_receive>(channel, landing, &ctx);
}

void close_channel(Channel* channel) {
  if (channel == nullptr) throw std::logic_error("close() was called on a Sender that has no channel");
  offer_simulated_switch();
  const RuntimeCall call;
  ReadyList woken;
  if (const auto lock = channel->acquire(); !channel->close(woken)) throw std::logic_error("close of a closed channel");
  ready(call, woken);
}

std::size_t size_of(Channel* channel) noexcept {
  if (channel == nullptr) return 0;
  offer_simulated_switch();
  const RuntimeCall call;
  const auto lock = channel->acquire();
  return channel->size();
}

std::size_t capacity_of(const Channel* channel) noexcept {
  return channel != nullptr ? channel->capacity() : 0;
}

void panic_on_closed_send() {
  throw std::logic_error("send on a closed channel");
}

}  // namespace dunlin::detail

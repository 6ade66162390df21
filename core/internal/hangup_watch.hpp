// A Context that ends when a socket's peer hangs up, at no cost to those who never wait on it.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/socket.hpp>

#include <atomic>
#include <optional>

#include "core/internal/poll_listener.hpp"

namespace dunlin::detail {

class RuntimeCall;
class Scheduler;

/// Nothing is allocated until `context` is called, and the kernel is asked only once `start` has been called too.
/// A socket outlives it, and reports only to the one that asked last.
class HangupWatch final : public PollListener {
 public:
  /// The cause of a Context that ended this way.
  static constexpr std::errc cause = std::errc::connection_aborted;

  HangupWatch(Socket& socket, const Context& parent, Hangup least) noexcept
      : descriptor_(*socket.descriptor_), parent_(parent), least_(least) {}
  /// Ends `ctx` itself, which outlives it, and not a child.
  HangupWatch(Socket& socket, const CancelContext& ctx) noexcept
      : descriptor_(*socket.descriptor_), parent_(ctx), least_(Hangup::finished), made_(true), ctx_(ctx) {}
  HangupWatch(const HangupWatch&) = delete;
  HangupWatch& operator=(const HangupWatch&) = delete;
  ~HangupWatch() {
    if (made()) stop();
  }

  /// A child of `parent`. Any thread may call it.
  [[nodiscard]] const Context& context();

  /// For a BeforePark.
  void start() noexcept;

  [[nodiscard]] bool fired() const noexcept { return made() && ended_by_hangup(*ctx_); }

  /// As far as the netpoller has reported, whether or not the watch has started. `none` if it does not count.
  [[nodiscard]] Hangup reported() const noexcept;

  /// `ctx`, as it would be if the peer had stayed: for I/O on the socket itself, which finds out for itself whether the
  /// peer is gone, and which must go on if it has only finished sending.
  [[nodiscard]] Context ignoring_hangup(const Context& ctx) const noexcept;

  /// The peer has gone further, or the socket has been closed.
  void notify(ReadyList& woken) noexcept override;

 private:
  static bool ended_by_hangup(const Context& ctx) noexcept;

  [[nodiscard]] bool made() const noexcept { return made_.load(std::memory_order_acquire); }
  void subscribe(const RuntimeCall& call, ReadyList& woken) noexcept;
  void stop() noexcept;

  Descriptor& descriptor_;
  const Context& parent_;
  const Hangup least_;
  std::atomic<bool> made_{false};     // set once, under the Descriptor's lock, after ctx_
  std::optional<CancelContext> ctx_;  // constant once made_
  Scheduler* scheduler_ = nullptr;    // the Descriptor's lock; null until it has started
};

/// The cause of a Context that has ended because the peer has gone.
inline Error hang_up_error() {
  return {HangupWatch::cause, "the caller hung up"};
}

}  // namespace dunlin::detail

// Signals, delivered on an ordinary thread instead of in a handler.
#pragma once

#include <dunlin/detail/list.hpp>

#include <functional>
#include <vector>

namespace dunlin::detail {

/// While it lives, `on_signal` is called for each of `signals` that arrives. When the last watch of a signal ends, the
/// signal gets back the disposition that it had. All watches share one thread, so `on_signal` holds up other signals
/// while it runs. It must not make or destroy a watch.
class SignalWatch : public ListNode<SignalWatch> {
 public:
  /// A fallback gets only a signal that would otherwise have its default effect.
  enum class Role : bool { handler, fallback };

  SignalWatch(std::vector<int> signals, std::move_only_function<void(int)> on_signal, Role role = Role::handler);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

  /// Makes SIG_IGN the disposition that its signals get back.
  void ignore_afterwards() const;

  /// Whether the process has any.
  static bool any();

 private:
  friend class SignalHub;

  std::vector<int> signals_;
  std::move_only_function<void(int)> on_signal_;
  Role role_;
};

/// Gives `signal` its default effect, which must be to end the process. It writes out the log first.
[[noreturn]] void die_of(int signal) noexcept;

}  // namespace dunlin::detail

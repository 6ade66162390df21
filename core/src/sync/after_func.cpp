#include <dunlin/core/after_func.hpp>
#include <dunlin/core/wait_group.hpp>

#include "core/internal/hibernator.hpp"
#include "sync/admission.hpp"
#include "sync/wait.hpp"

namespace dunlin {

struct AfterFunc::State {
  State(const Context& ctx, std::move_only_function<void()> function)
      : watched(ctx), wait(ctx.with_cancel()), fn(std::move(function)) {}

  const Context watched;
  const CancelContext wait;
  std::atomic<bool> decided{false};  // whoever sets it has `fn`, and ends `pending`
  std::move_only_function<void()> fn;
  WaitGroup pending;
};

class AfterFunc::Routine final : public detail::Hibernator {
 public:
  explicit Routine(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}

 private:
  bool step() override {
    if (!state_->wait.done()) return true;
    waker_.unlisten(state_->wait);
    if (state_->decided.exchange(true)) return false;
    const Defer finish([this] { state_->pending.done(); });
    detail::begin_user_code(*detail::Machine::current()->goroutine());
    std::exchange(state_->fn, nullptr)();
    return false;
  }

  bool hibernate(detail::RuntimeCall& call) override {
    waker_.parker = &arm(call, detail::Activity::context, state_->wait);
    return waker_.listen(state_->wait) || !disarm(call, *waker_.parker, detail::Wake::canceled);
  }

  std::shared_ptr<State> state_;
  detail::CancelWaker waker_;
};

void AfterFunc::start(const Context& ctx, std::move_only_function<void()> fn, std::source_location site) {
  state_ = std::make_shared<State>(ctx, std::move(fn));
  state_->pending.add();
  try {
    detail::go_hibernating<Routine>(site, state_);
  } catch (...) {
    state_->pending.done();
    throw;
  }
}

AfterFunc::~AfterFunc() {
  stop();
  state_->pending.wait();
}

bool AfterFunc::stop() {
  if (state_->watched.done() || state_->decided.exchange(true)) return false;
  state_->fn = nullptr;
  state_->pending.done();
  state_->wait.cancel();
  return true;
}

}  // namespace dunlin

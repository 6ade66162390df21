#include <dunlin/core/trace.hpp>

#include "pool/pool_state.hpp"

namespace dunlin::net::detail {
namespace {

Result<> wait_for_place(const Context& ctx, const PoolState& pool, Gate& places) {
  DUNLIN_TRY(ctx.check());
  if (places.try_enter()) return {};
  const TimePoint start = now();
  std::optional<trace::Span> span;
  if (trace::is_on() && !trace::id(ctx).empty()) span.emplace(ctx, "wait for a connection");
  Result<> acquired = places.enter(ctx);
  if (span && !acquired) trace::fail(*span, acquired.error());
  if (pool.metrics) pool.metrics->waits.observe(std::chrono::duration<double>(now() - start).count());
  return acquired;
}

}  // namespace

std::shared_ptr<PoolState> make_pool(const net::PoolOptions& options, PoolHooks hooks) {
  return std::make_shared<PoolState>(options, std::move(hooks));
}

void close_idle(PoolState& pool) {
  pool.close_idle();
}

Result<PoolLoan> PoolLoan::take(const Context& ctx, std::shared_ptr<PoolState> pool, std::string_view key, Want want,
                                const PoolChoice* choice) {
  PoolState& state = *pool;
  PoolLoan loan(std::move(pool), key);
  DUNLIN_TRY(wait_for_place(ctx, state, loan.shelf_->places));
  loan.has_place_ = true;
  if (state.metrics) state.metrics->busy.add(1);

  while (std::unique_ptr<Pooled> idle = state.take_idle(*loan.shelf_, choice)) {
    if (want == Want::fresh) break;  // it is closed, to make room
    if (!state.is_too_old(*idle) && state.hooks.is_healthy(ctx, *idle)) {
      loan.item = std::move(idle);
      loan.was_reused = true;
      return loan;
    }
    DUNLIN_TRY(ctx.check());  // or a check that fails for lack of time would close them all
  }
  loan.item = DUNLIN_TRY(choice != nullptr ? choice->open() : state.hooks.open(ctx, key));
  if (state.metrics) state.metrics->opened.add();
  return loan;
}

PoolLoan::PoolLoan(std::shared_ptr<PoolState> pool, std::string_view key)
    : pool_(std::move(pool)), shelf_(&pool_->join(key)) {}

PoolLoan& PoolLoan::operator=(PoolLoan&& other) noexcept {
  if (this == &other) return *this;
  end();
  item = std::move(other.item);
  was_reused = other.was_reused;
  is_kept = other.is_kept;
  pool_ = std::move(other.pool_);
  shelf_ = other.shelf_;
  has_place_ = other.has_place_;
  return *this;
}

void PoolLoan::end() noexcept {
  if (!pool_) return;
  if (!is_kept || pool_->is_too_old(*item)) item.reset();  // before its place is free
  if (has_place_ && pool_->metrics) pool_->metrics->busy.add(-1);
  pool_->leave(*shelf_, std::move(item), has_place_);
}

}  // namespace dunlin::net::detail

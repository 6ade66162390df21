// The rules of the memory budget.
//
// Readers who each hold a part of a body, and wait for the rest, would deadlock. So they may go piece by piece only
// while, together, they hold a quarter of the budget. Past that a reader waits until it can reserve all that it may
// still need, which counts as at most another quarter, and then it never waits again. The other half is for what is
// made from those bodies: replies and parsed JSON. Small things have an eighth to themselves, so that large ones cannot
// starve them. Bytes that are queued for a parked reader may take another half beyond the budget; were they inside it,
// they could keep that reader from its turn.
#include <dunlin/detail/allowance.hpp>

#include <algorithm>
#include <array>
#include <numeric>

#include "sched/heap_trimmer.hpp"
#include "sync/wait.hpp"

namespace dunlin::detail {

/// The process's one account of the budget.
class Ledger {
 public:
  using Share = Allowance::Share;

  static constexpr std::size_t largest_small = std::size_t{64} << 10;
  static constexpr Duration longest_wait = 10s;

  /// What an Allowance is to become.
  struct Claim : ListNode<Claim> {
    Claim(Allowance& claimant, std::size_t new_size, Share new_share) noexcept
        : allowance(claimant), size(new_size), share(new_share) {}

    Allowance& allowance;
    std::size_t size;
    Share share;
    Parker* parker = nullptr;
  };

  /// `overdraft` is how far past the budget it may go.
  bool try_grant(const Claim& claim, std::size_t overdraft = 0) noexcept {
    const RuntimeCall call;
    std::unique_lock lock(lock_);
    if (!fits(claim, overdraft)) return false;
    grant(call, lock, claim);
    return true;
  }

  void force(const Claim& claim) noexcept {
    const RuntimeCall call;
    std::unique_lock lock(lock_);
    grant(call, lock, claim);
  }

  Result<> await_grant(const Context& ctx, Claim claim) {
    DUNLIN_TRY(ctx.check());
    const Context patience = ctx.with_timeout(longest_wait);
    if (wait_in_line(patience, claim)) return {};
    DUNLIN_TRY(ctx.check());
    return fail(Errc::full, "the memory budget is used up");
  }

  [[nodiscard]] std::size_t total() const noexcept { return total_.load(std::memory_order_relaxed); }

  std::atomic<std::size_t> budget{SIZE_MAX / 2};  // until a runtime starts

 private:
  using Holdings = std::array<std::size_t, std::to_underlying(Share::finished) + 1>;

  [[nodiscard]] Holdings holdings_after(const Claim& claim, std::size_t size) const noexcept {
    Holdings after = held_;
    after[std::to_underlying(claim.allowance.share_)] -= claim.allowance.size_;
    after[std::to_underlying(claim.share)] += size;
    return after;
  }

  [[nodiscard]] bool fits(const Claim& claim, std::size_t overdraft = 0) const noexcept {
    const std::size_t whole = budget;
    const std::size_t quarter = whole / 4;
    // One thing that is larger than the budget foresees is still served, if little else is.
    const bool is_capped = claim.share >= Share::reserved && claim.allowance.share_ != Share::finished;
    const auto [small, queued, gathering, reserved, finished] =
        holdings_after(claim, is_capped ? std::min(claim.size, quarter) : claim.size);
    if (claim.share == Share::small) return small <= whole / 8;
    if (claim.share == Share::queued) return queued <= whole / 2;
    if (gathering + reserved + finished > whole - whole / 8 + overdraft) return false;
    return claim.share == Share::finished || (gathering <= quarter && gathering + reserved <= 2 * quarter);
  }

  void record(const Claim& claim) noexcept {
    held_ = holdings_after(claim, claim.size);
    claim.allowance.size_ = claim.size;
    claim.allowance.share_ = claim.share;
    total_.store(std::reduce(held_.begin(), held_.end()), std::memory_order_relaxed);
  }

  /// It unlocks.
  void grant(const RuntimeCall& call, std::unique_lock<SpinLock>& lock, const Claim& claim) noexcept {
    record(claim);
    ReadyList woken;
    admit(making_, woken);
    admit(gathering_, woken);
    lock.unlock();
    ready(call, woken);
    HeapTrimmer::note_buffered(total());
  }

  void admit(List<Claim>& line, ReadyList& woken) noexcept {
    while (!line.empty() && fits(*line.front())) {
      const Claim& claim = *line.pop_front();
      if (woken.claim(claim.parker)) record(claim);
    }
  }

  bool wait_in_line(const Context& ctx, Claim& claim) noexcept {
    const RuntimeCall call(RuntimeCall::may_park);
    std::unique_lock lock(lock_);
    if (fits(claim)) {
      grant(call, lock, claim);
      return true;
    }
    List<Claim>& line = claim.share == Share::finished ? making_ : gathering_;
    claim.parker = &arm(call, Activity::semaphore, ctx);
    line.push_back(claim);
    lock.unlock();
    if (park(call, *claim.parker, ctx) == Wake::ready) return true;
    lock.lock();
    line.remove(claim);
    grant(call, lock, {claim.allowance, claim.allowance.size_, claim.allowance.share_});  // for those behind it
    return false;
  }

  SpinLock lock_;
  Holdings held_{};                    // lock_
  std::atomic<std::size_t> total_{0};  // written under lock_
  List<Claim> gathering_;              // lock_
  List<Claim> making_;                 // lock_
};

namespace {

Ledger& ledger() noexcept {
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): a process that cannot have this much cannot go on
  static auto* const only = new Ledger;  // threads may outlive static objects
  return *only;
}

}  // namespace

Result<> Allowance::gather_more(const Context& ctx, std::size_t size, Outlook outlook) {
  if (size_ != 0 && share_ == Share::reserved) {
    resize(size, share_);
    return {};
  }
  const bool is_small = std::max<std::uint64_t>(size, outlook.least) <= Ledger::largest_small;
  if ((is_small && ledger().try_grant({*this, size, Share::small})) || try_gather(size)) return {};
  const std::size_t rest = std::min<std::uint64_t>(outlook.most, budget() / 4);
  return ledger().await_grant(ctx, {*this, std::max(size, rest), Share::reserved});
}

bool Allowance::try_gather(std::size_t size) noexcept {
  return covers(size) || ledger().try_grant({*this, size, Share::gathering});
}

Result<> Allowance::reserve(const Context& ctx, std::size_t size) {
  return try_hold(size) ? Result<>() : ledger().await_grant(ctx, {*this, size, Share::finished});
}

bool Allowance::try_queue(std::size_t size) noexcept {
  return covers(size) || ledger().try_grant({*this, size, Share::queued});
}

bool Allowance::try_hold(std::size_t size, bool overdraw) noexcept {
  if (covers(size)) return true;
  if (size <= Ledger::largest_small && ledger().try_grant({*this, size, Share::small})) return true;
  return ledger().try_grant({*this, size, Share::finished}, overdraw ? budget() / 2 : 0);
}

void Allowance::resize(std::size_t size, Share share) noexcept {
  ledger().force({*this, size, size != 0 ? share : Share::small});
}

void Allowance::set_budget(std::size_t bytes) noexcept {
  ledger().budget = std::min(bytes, SIZE_MAX / 2);
}

std::size_t Allowance::budget() noexcept {
  return ledger().budget;
}

std::size_t Allowance::total() noexcept {
  return ledger().total();
}

}  // namespace dunlin::detail

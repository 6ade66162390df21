#include "core/internal/triage.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dunlin::detail {
namespace {

/// One that has waited this long goes ahead of the stale.
constexpr Duration nearly_stale = Triage::longest_fresh_wait - 20ms;
constexpr Duration longest_wait_while_standing = 100ms;

/// The queue stands if, at the pace of one trial, the stale would not all be served within the horizon.
constexpr Duration trial_length = 300ms;
constexpr Duration trial_horizon = 10s;
constexpr std::size_t fewest_reviews_in_trial = 6;

}  // namespace

void Triage::remove(Member& member) noexcept {
  if (!member.linked()) return;
  (member.is_stale ? stale_ : fresh_).remove(member);
  if (member.is_stale) --stale_count_;
}

void Triage::review(TimePoint moment, List<Member>& refused) noexcept {
  if (stale_count_ == 0) restart_trial(moment);
  const bool stands = moment < stands_until_;
  const TimePoint too_early = moment - (stands ? longest_wait_while_standing : longest_fresh_wait);
  while (!fresh_.empty() && fresh_.front()->may_be_refused && fresh_.front()->since < too_early) {
    Member& member = *fresh_.pop_front();
    member.is_stale = true;
    stale_.push_back(member);
    ++stale_count_;
  }
  if (stale_count_ == 0 || !(stands || fails_to_clear(moment))) return;

  stands_until_ = moment + trial_length;
  stale_count_ = 0;
  while (Member* member = stale_.pop_front()) {
    member->is_refused = true;
    refused.push_back(*member);
  }
}

bool Triage::fails_to_clear(TimePoint moment) noexcept {
  trial_.longest_gap = std::max(trial_.longest_gap, moment - std::exchange(trial_.last_review, moment));
  const Duration observed = moment - trial_.began - trial_.longest_gap;
  if (++trial_.reviews < fewest_reviews_in_trial || observed < trial_length) return false;
  const double within_horizon = static_cast<double>(trial_.stale_served) * trial_horizon / observed;
  // By a quarter. What came during a pause proves nothing.
  const auto served = static_cast<double>(trial_.served);
  const double growth = trial_.longest_gap < observed / 4 ? static_cast<double>(trial_.arrivals) - 1.25 * served : 0;
  const bool fails = growth > 3 * std::sqrt(served) || within_horizon < static_cast<double>(stale_count_);
  // A slow queue takes longer to grow by more than chance would give, so its trial goes on.
  if (fails || growth <= 0) restart_trial(moment);
  return fails;
}

Triage::Member* Triage::next(TimePoint moment) noexcept {
  ++trial_.served;
  if (stale_.empty() || (!fresh_.empty() && moment - fresh_.front()->since >= nearly_stale)) return fresh_.pop_front();
  --stale_count_;
  ++trial_.stale_served;
  return stale_.pop_front();
}

}  // namespace dunlin::detail

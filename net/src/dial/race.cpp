// Dialling several addresses, so that a route that is dead costs a quarter of a second and not a timeout.

#include <dunlin/core/wait_group.hpp>
#include <dunlin/net/dial.hpp>

#include <algorithm>
#include <deque>
#include <vector>

namespace dunlin::net {
namespace {

constexpr Duration head_start = 250ms;

std::vector<Address> alternate_families(std::span<const Address> addresses) {
  std::vector<Address> order(addresses.begin(), addresses.end());
  for (auto next = order.begin() + 1; next != order.end(); ++next) {
    const auto differs = [&](const Address& address) { return address.family() != next[-1].family(); };
    if (const auto other = std::find_if(next, order.end(), differs); other != order.end())
      std::rotate(next, other, other + 1);
  }
  return order;
}

}  // namespace

Result<Conn> dial(const Context& ctx, std::span<const Address> addresses, const DialOptions& options) {
  if (addresses.empty()) return fail(std::errc::invalid_argument, "dial: the list of addresses is empty");
  if (addresses.size() == 1) return dial(ctx, addresses.front(), options);

  const CancelContext race = ctx.with_cancel();
  std::deque<Result<Conn>> outcomes;
  WaitGroup attempts;
  for (const Address& address : alternate_families(addresses)) {
    const CancelContext turn = race.with_timeout(head_start).with_cancel();
    attempts.go([&race, &options, &outcome = outcomes.emplace_back(), address, turn] {
      outcome = dial(race, address, options);
      (outcome ? race : turn).cancel();
    });
    turn.wait();
    if (race.done()) break;
  }
  attempts.wait();
  const auto winner = std::ranges::find(outcomes, true, &Result<Conn>::has_value);
  return std::move(winner != outcomes.end() ? *winner : outcomes.front());
}

}  // namespace dunlin::net

// Waits are sampled from outside, so a park costs nothing more while no profile is being taken.

#include "base/clock.hpp"
#include "core/internal/inspect.hpp"
#include "core/internal/profiles.hpp"
#include "diag/own_thread.hpp"
#include "diag/survey.hpp"
#include "sched/spawn.hpp"

namespace dunlin::detail {
namespace {

constexpr Duration shortest_pause_between_surveys = 10ms;
/// So that the surveys take a hundredth of one CPU, however many goroutines there are.
constexpr int rest_per_survey_time = 100;

Profile count_goroutines(Scheduler& scheduler, Interest interest) {
  Profile profile;
  survey(scheduler, interest, [&](const Goroutine& /*goroutine*/, const Sighting& seen) {
    ++profile[{name_of_route(seen.route), std::string(seen.activity), seen.stack}].samples;
  });
  return profile;
}

}  // namespace

Profile profile_waits(const Context& until) {
  Scheduler& scheduler = *current_scheduler();
  Profile profile;
  on_own_thread(scheduler, [&] {
    while (!until.done()) {
      const TimePoint start = real_now();
      const Profile moment = count_goroutines(scheduler, Interest::waiting);
      until.with_timeout(std::max(shortest_pause_between_surveys, (real_now() - start) * rest_per_survey_time)).wait();
      const Duration stands_for = real_now() - start;
      for (const auto& [key, value] : moment) {
        profile[key].samples += value.samples;
        profile[key].time += value.samples * stands_for;
      }
    }
  });
  return profile;
}

Profile profile_goroutines() {
  Scheduler& scheduler = *current_scheduler();
  Profile profile;
  on_own_thread(scheduler, [&] { profile = count_goroutines(scheduler, Interest::all); });
  return profile;
}

std::vector<Incident> slow_requests_in_flight() {
  Scheduler& scheduler = *current_scheduler();
  std::vector<Incident> requests;
  on_own_thread(scheduler, [&] {
    survey(scheduler, Interest::slow_requests, [&](const Goroutine& /*goroutine*/, const Sighting& seen) {
      seen.request->what = seen.activity;
      seen.request->stack = seen.stack;
      requests.push_back(std::move(*seen.request));
    });
  });
  std::ranges::sort(requests, {}, &Incident::start);
  requests.resize(std::min(requests.size(), most_requests_shown));
  return requests;
}

void run_on_own_thread(FunctionRef<void()> fn) {
  on_own_thread(*current_scheduler(), fn);
}

}  // namespace dunlin::detail

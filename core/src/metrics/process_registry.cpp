// The metrics that every process has.
#include <dunlin/core/metrics.hpp>
#include <dunlin/core/stats.hpp>
#include <dunlin/detail/allowance.hpp>

#include <unistd.h>

#include <ctime>
#include <fstream>

#include "base/stderr_queue.hpp"

namespace dunlin::metrics {
namespace {

template <class T>
auto reader_of(T Stats::* field) {
  return [field] { return static_cast<double>(stats().*field); };
}

double resident_bytes() {
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * getpagesize();
}

Registry* make_process_registry() {
  auto* all = new Registry;
  all->gauge_function("dunlin_goroutines", "Goroutines alive.", reader_of(&Stats::goroutines));
  all->gauge_function("dunlin_threads", "Threads alive, extra ones included.", reader_of(&Stats::threads));
  all->gauge_function("dunlin_blocking_threads", "Extra threads alive.", reader_of(&Stats::blocking_threads));
  all->gauge_function("dunlin_procs", "Goroutines that can run at once.", reader_of(&Stats::procs));
  all->counter_function("dunlin_spawned_total", "Goroutines started.", reader_of(&Stats::spawned));
  all->counter_function("dunlin_steals_total", "Times that one P took work from another.", reader_of(&Stats::steals));
  all->counter_function("dunlin_handoffs_total", "Ps taken from a blocked thread.", reader_of(&Stats::handoffs));
  all->counter_function("dunlin_preemptions_total", "Goroutines made to give way.", reader_of(&Stats::preemptions));
  all->counter_function("dunlin_panics_total", "Panics recovered.", reader_of(&Stats::panics));
  all->counter_function("dunlin_blocking_calls_total", "Calls run on an extra thread.",
                        reader_of(&Stats::blocking_calls));
  all->counter_function("dunlin_connection_errors_total", "Resets, timeouts, failed handshakes and malformed input.",
                        reader_of(&Stats::connection_errors));
  all->gauge_function("dunlin_buffered_bytes", "Bodies, replies, messages and parsed JSON in memory.",
                      [] { return static_cast<double>(detail::Allowance::total()); });
  all->gauge_function("dunlin_memory_budget_bytes", "The limit on dunlin_buffered_bytes.",
                      [] { return static_cast<double>(detail::Allowance::budget()); });
  all->counter_function("dunlin_log_dropped_total", "Log entries that stderr could not take.",
                        [] { return static_cast<double>(detail::dropped_entries()); });
  all->counter_function("process_cpu_seconds_total", "User and system CPU time.",
                        [] { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; });
  all->gauge_function("process_resident_memory_bytes", "Resident memory.", resident_bytes);
  return all;
}

}  // namespace

// It is never destroyed, because threads may use it while the process exits.
Registry& registry() {
  static Registry* const process_registry = make_process_registry();
  return *process_registry;
}

}  // namespace dunlin::metrics

#include "runtime/start.hpp"

#include <dunlin/detail/allowance.hpp>
#include <dunlin/detail/decimal.hpp>
#include <dunlin/detail/simulated.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>

#include "base/cgroup.hpp"
#include "base/held_locks.hpp"
#include "base/log_format.hpp"
#include "base/signals.hpp"
#include "core/internal/log.hpp"
#include "fiber/stack_classes.hpp"
#include "task/panic.hpp"

namespace dunlin {

std::string_view to_string(Poller poller) noexcept {
  switch (poller) {
    case Poller::io_uring: return "io_uring";
    case Poller::epoll: return "epoll";
    case Poller::automatic: break;
  }
  return "auto";
}

Result<Poller> parse_poller(std::string_view name) {
  for (const Poller poller : {Poller::automatic, Poller::io_uring, Poller::epoll}) {
    if (name == to_string(poller)) return poller;
  }
  return fail(std::errc::invalid_argument,
              fmt::format("\"{}\" is not a poller; use auto, io_uring or epoll", detail::printable(name)));
}

namespace detail {
namespace {

constexpr std::size_t most_procs = 1024;
constexpr std::size_t most_processes = 1024;

/// The rest is for the program's own data, for connections, and for the kernel's buffers, which a cgroup counts too.
constexpr std::size_t memory_per_budget = 3;
constexpr std::size_t smallest_memory_budget = std::size_t{1} << 20;

/// Empty if it is not set.
std::string_view environment(const char* name) noexcept {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): only setenv races with it
  return value != nullptr ? value : "";
}

Result<std::size_t> default_procs(std::size_t processes) {
  const std::string_view text = environment("DUNLIN_PROCS");
  if (text.empty()) return std::min((usable_cpus() + processes - 1) / processes, most_procs);
  const std::size_t procs = parse_decimal(text).value_or(0);
  if (procs >= 1 && procs <= most_procs) return procs;
  return fail(std::errc::invalid_argument,
              fmt::format("DUNLIN_PROCS: \"{}\" is not a number from 1 to {}", printable(text), most_procs));
}

void raise_file_limit() noexcept {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

/// If stderr were closed, a client's socket could get its number, and with it the log.
void fill_standard_descriptors() noexcept {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) std::ignore = open("/dev/null", O_RDWR);  // it takes the lowest free number
  }
}

}  // namespace

Result<Options> resolve_options(Options options) {
  DUNLIN_TRY(configure_log(environment("DUNLIN_LOG_LEVEL"), environment("DUNLIN_LOG_FORMAT")));
  if (options.processes == 0 || options.processes > most_processes) {
    return fail(std::errc::invalid_argument,
                fmt::format("processes is {}; it must be from 1 to {}", options.processes, most_processes));
  }
  if (options.procs == 0) options.procs = DUNLIN_TRY(default_procs(options.processes));
  if (options.procs > most_procs) {
    return fail(std::errc::invalid_argument,
                fmt::format("procs is {}; it must be at most {}", options.procs, most_procs));
  }
  if (const auto name = environment("DUNLIN_POLLER"); options.poller == Poller::automatic && !name.empty()) {
    const Result<Poller> poller = parse_poller(name);
    if (!poller) return fail(poller.error().wrap("DUNLIN_POLLER"));
    options.poller = *poller;
  }
  if ((options.stack_size != 0 && options.stack_size < StackClasses::smallest) ||
      options.stack_size > StackClasses::largest) {
    return fail(std::errc::invalid_argument,
                fmt::format("stack_size is {} bytes; it must be from 16 KiB to 1 GiB", options.stack_size));
  }
  if (options.max_blocking_threads == 0)
    return fail(std::errc::invalid_argument, "max_blocking_threads must be at least 1");
  if (options.memory_budget == 0) {
    options.memory_budget = std::max(usable_memory() / memory_per_budget / options.processes, smallest_memory_budget);
  }
  if (options.memory_budget < smallest_memory_budget) {
    return fail(std::errc::invalid_argument,
                fmt::format("memory_budget is {} bytes; it must be at least 1 MiB", options.memory_budget));
  }
  if (options.raise_file_limit) raise_file_limit();
  fill_standard_descriptors();
  survive_failed_writes();
  return options;
}

Result<std::unique_ptr<Scheduler>> start_scheduler(const Options& options, std::optional<std::uint64_t> shuffle_seed) {
  if (options.processes != 1)
    return fail(std::errc::invalid_argument,
                "only run() can start several processes; use run(), or leave Options::processes at 1");
  if (is_simulated() && Scheduler::any_running())
    return fail(std::errc::device_or_resource_busy, "a simulation is under way, and must be the only runtime");
  Options resolved = DUNLIN_TRY(resolve_options(options));
  Allowance::set_budget(resolved.memory_budget);
  if (!locks_are_counted()) {
    log("libdunlin_core was loaded after libc, so a goroutine cannot safely wait while it holds a std::mutex; link the "
        "executable itself to libdunlin_core");
  }
  return Scheduler::start(
      {.options = std::move(resolved), .run_user_code = run_user_code, .shuffle_seed = shuffle_seed});
}

}  // namespace detail
}  // namespace dunlin

#include "preflight.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <sstream>

namespace load_tester {
namespace {

constexpr std::size_t most_processes = 4096;
constexpr std::size_t spare_files = 32;
constexpr std::size_t spare_share = 64;  // and one in this many, for the pollers of a large machine
constexpr std::size_t widest_port_range = 65535 - 1024 + 1;

// What a connection costs, in bytes.
constexpr std::size_t socket_cost = 5'000;  // in the kernel, for each end
constexpr std::size_t idle_cost = 1'000;    // of a WebSocket; HTTP's is a third of that
constexpr std::size_t stack_cost = 9'000;   // without a rate, each stream has a goroutine
constexpr std::size_t tls_cost = 16'000;
constexpr std::size_t http2_cost = 25'000;  // two goroutines, and the tables of fields

constexpr std::size_t divide_up(std::size_t total, std::size_t parts) noexcept {
  return (total + parts - 1) / parts;
}

constexpr std::size_t connections_within(std::size_t files) noexcept {
  return files - std::min(files, spare_files + files / spare_share);
}

constexpr std::size_t files_for(std::size_t connections) noexcept {
  return divide_up((connections + spare_files) * spare_share, spare_share - 1);
}

/// The numbers that follow `label` in a file of /proc.
Result<std::pair<std::size_t, std::size_t>> read_numbers(const Context& ctx, const char* path, const char* label = "") {
  const std::string text = DUNLIN_TRY(file::read(ctx, path));
  std::istringstream words(text.substr(std::min(text.find(label), text.size())));
  words.ignore(static_cast<std::streamsize>(std::string_view(label).size()));
  std::pair<std::size_t, std::size_t> numbers;
  if (!(words >> numbers.first)) return fail(std::errc::bad_message, fmt::format("{} has no number", path));
  words >> numbers.second;
  return numbers;
}

}  // namespace

Result<Resources> Resources::read(const Context& ctx) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const auto system_files = DUNLIN_TRY(read_numbers(ctx, "/proc/sys/fs/file-max"));
  const auto ports = DUNLIN_TRY(read_numbers(ctx, "/proc/sys/net/ipv4/ip_local_port_range"));
  const auto available = DUNLIN_TRY(read_numbers(ctx, "/proc/meminfo", "MemAvailable:"));
  const auto container = read_numbers(ctx, "/sys/fs/cgroup/memory.max");  // absent, or "max", unless there is a limit
  return Resources{.files = files.rlim_cur,
                   .system_files = system_files.first,
                   .ports = ports.second - ports.first + 1,
                   .memory = std::min(available.first << 10, container ? container->first : SIZE_MAX)};
}

Result<std::size_t> count_processes(const Flags& flags, const Resources& resources) {
  if (flags.connections > resources.system_files) {
    return fail(std::errc::too_many_files_open_in_system,
                fmt::format("fs.file-max is {}, too few for {} connections; set it with `sysctl fs.file-max={}`",
                            resources.system_files, flags.connections, 3 * flags.connections));
  }
  const std::size_t each = connections_within(resources.files);
  const std::size_t needed = each == 0 ? SIZE_MAX : divide_up(flags.connections, each);
  const std::size_t allowed = flags.processes != 0 ? flags.processes : most_processes;
  if (needed <= allowed) return flags.processes != 0 ? std::min(flags.processes, flags.connections) : needed;

  const std::string otherwise = needed <= most_processes ? fmt::format(", or use --processes {}", needed) : "";
  return fail(std::errc::too_many_files_open,
              fmt::format("the limit of {} open files is too low for {} connections in {} {}; set `ulimit -n {}`{}",
                          resources.files, flags.connections, allowed, allowed == 1 ? "process" : "processes",
                          files_for(divide_up(flags.connections, allowed)), otherwise));
}

Result<> check_ports(const Flags& flags, std::size_t sources, const Resources& resources) {
  sources = std::max<std::size_t>(sources, 1);
  if (flags.connections <= sources * resources.ports) return {};
  const std::size_t needed = divide_up(flags.connections, resources.ports);
  const bool range_would_do = flags.connections <= sources * widest_port_range;
  return fail(std::errc::address_not_available,
              fmt::format("net.ipv4.ip_local_port_range has {} ports, too few for {} connections from {} {}; give "
                          "--source a range of {} addresses or more{}",
                          resources.ports, flags.connections, sources, sources == 1 ? "address" : "addresses", needed,
                          range_would_do ? ", or set `sysctl net.ipv4.ip_local_port_range='1024 65535'`" : ""));
}

Result<> check_memory(const Flags& flags, bool tls, bool loopback, const Resources& resources) {
  const bool has_goroutine = flags.rate == 0 && flags.duration > 0s;
  const std::size_t each = (loopback ? 2 : 1) * socket_cost + idle_cost +
                           (has_goroutine ? flags.streams * stack_cost : 0) + (tls ? tls_cost : 0) +
                           (flags.http2 ? http2_cost : 0);
  if (flags.connections * each <= resources.memory) return {};
  return fail(std::errc::not_enough_memory,
              fmt::format("{} connections need about {} MB of memory, and {} MB is available; set --connections to {} "
                          "or fewer{}",
                          flags.connections, flags.connections * each / 1'000'000, resources.memory / 1'000'000,
                          resources.memory / each, has_goroutine ? ", or set a --rate, which needs less" : ""));
}

}  // namespace load_tester

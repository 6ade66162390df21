// Whether the machine can hold the connections. An error names the setting that is short, and a value that would do.
#pragma once

#include "flags.hpp"

namespace load_tester {

struct Resources {
  static Result<Resources> read(const Context& ctx);

  std::size_t files = 0;         // for one process
  std::size_t system_files = 0;  // for all
  std::size_t ports = 0;         // for one source address
  std::size_t memory = 0;        // bytes that are available
};

Result<std::size_t> count_processes(const Flags& flags, const Resources& resources);
Result<> check_ports(const Flags& flags, std::size_t sources, const Resources& resources);
Result<> check_memory(const Flags& flags, bool tls, bool loopback, const Resources& resources);

}  // namespace load_tester

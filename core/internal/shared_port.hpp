// How `listen` shares a port with a program's other worker processes.
#pragma once

#include <dunlin/core/result.hpp>

#include <sys/socket.h>

#include <atomic>
#include <memory>

namespace dunlin::detail {

/// Until it is released, asking again for the same address means another port, or a port in use.
struct PortClaim {
  std::atomic<bool> released{false};
};

[[nodiscard]] bool is_worker_process() noexcept;

/// For a worker process. Has the address reserved, and fills in its port. It parks.
[[nodiscard]] Result<std::shared_ptr<PortClaim>> claim_shared_port(sockaddr_storage& address, socklen_t size,
                                                                   bool reuse_port);

}  // namespace dunlin::detail

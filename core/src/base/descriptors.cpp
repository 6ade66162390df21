#include "core/internal/descriptors.hpp"

#include <dunlin/detail/unique_fd.hpp>

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>

#include "core/internal/kernel.hpp"

namespace dunlin::detail {
namespace {

constinit std::atomic<std::size_t> known_file_limit{0};

std::size_t read_file_limit() noexcept {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  known_file_limit.store(files.rlim_cur, std::memory_order_relaxed);
  return files.rlim_cur;
}

std::size_t spare_descriptors(std::size_t limit) noexcept {
  return std::min(std::clamp<std::size_t>(limit / 64, 32, 4096), limit / 2);
}

}  // namespace

std::size_t connections_within_file_limit(std::size_t procs) noexcept {
  const std::size_t limit = read_file_limit();
  return limit - std::min(4 * procs + spare_descriptors(limit), limit / 2);
}

bool is_kept_back(int fd, DescriptorUse use) noexcept {
  const auto is_past = [&](std::size_t limit) {
    return static_cast<std::size_t>(fd) >=
           limit - spare_descriptors(limit) / (use == DescriptorUse::connection ? 2 : 4);
  };
  return fd < first_simulated_descriptor && is_past(known_file_limit.load(std::memory_order_relaxed)) &&
         is_past(read_file_limit());
}

bool has_descriptor_for(DescriptorUse use) noexcept {
  const UniqueFd next(eventfd(0, EFD_CLOEXEC));
  return next && !is_kept_back(next.get(), use);
}

}  // namespace dunlin::detail

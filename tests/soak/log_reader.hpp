#pragma once

#include <dunlin/detail/unique_fd.hpp>

#include <thread>

#include "support/go_test.hpp"

namespace soak {

/// Reads a server's stderr, and fails the test for a line that is torn or was not provoked.
class LogReader {
 public:
  LogReader();

  /// For the server. The reader ends when every copy of it has been closed.
  dunlin::detail::UniqueFd take_writing_end() noexcept { return std::move(writing_end_); }

  std::atomic<bool> is_paused{false};
  std::atomic<unsigned> lacks_of_descriptors{0};
  std::atomic<unsigned> reports_of_drops{0};
  std::atomic<pid_t> successor{0};

 private:
  void read(std::FILE* lines);
  void check(const std::string& line);

  dunlin::detail::UniqueFd writing_end_;
  std::jthread thread_;
};

}  // namespace soak

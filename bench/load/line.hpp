// One of the run's connections. Between requests it has no goroutine and no buffer.
#pragma once

#include <dunlin/net/conn.hpp>

#include "plan.hpp"
#include "tally.hpp"

namespace load {

/// What a worker's lines have in common.
struct Job {
  Context ctx;  // what fails after it has ended is not an error
  const Plan& plan;
  Tally& tally;
};

/// For one goroutine at a time. It counts its own errors, and opens again after one.
class Line {
 public:
  explicit Line(std::size_t number) noexcept : number_(static_cast<std::uint32_t>(number)) {}

  /// Connects, unless it is open. Returns whether it is.
  bool open(const Job& job);

  /// Makes the request, and checks the response. Returns the size of its body, if a whole one came, right or wrong.
  std::optional<std::uint64_t> exchange(const Job& job);

  /// Finds out whether the server has closed it since the last response.
  void check_idle(const Job& job);

  void close(const Job& job) noexcept;

 private:
  net::Conn conn_;
  std::uint32_t number_;
  bool is_open_ = false;
  bool was_open_ = false;
};

}  // namespace load

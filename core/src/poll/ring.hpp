// An io_uring, used as a way to make many system calls in one. It has no knowledge of what is being asked for.
#pragma once

#include <dunlin/core/result.hpp>

#include <liburing.h>

#include <algorithm>
#include <cstddef>

namespace dunlin::detail {

class Ring {
 public:
  Ring() noexcept = default;
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  Result<> open(unsigned entries);

  /// Makes `count` requests, none of which may wait. `prepare(sqe, i)` describes one, and `complete(i, result)` takes
  /// its result. Nothing is left in the kernel afterwards.
  template <class Prepare, class Complete>
  void run(std::size_t count, Prepare prepare, Complete complete) noexcept {
    for (std::size_t prepared = 0, completed = 0; completed < count;) {
      for (; prepared < std::min<std::size_t>(count, completed + ring_.sq.ring_entries); ++prepared) {
        io_uring_sqe* sqe = io_uring_get_sqe(&ring_);
        prepare(*sqe, prepared);
        sqe->user_data = prepared;
      }
      enter();
      unsigned head = 0;
      unsigned reaped = 0;
      io_uring_cqe* cqe = nullptr;
      io_uring_for_each_cqe(&ring_, head, cqe) {
        complete(cqe->user_data, cqe->res);
        ++reaped;
      }
      io_uring_cq_advance(&ring_, reaped);
      completed += reaped;
    }
  }

 private:
  void enter() noexcept;

  io_uring ring_{};
  bool open_ = false;
};

}  // namespace dunlin::detail

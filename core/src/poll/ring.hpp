// An io_uring and its provided buffers: the mechanics, with no knowledge of what is being asked for.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/core/time.hpp>

#include <liburing.h>

#include <cstddef>
#include <string_view>

namespace dunlin::detail {

class Ring {
 public:
  /// Of each provided buffer. Most requests fit one; the rest of a longer one is read straight from the socket.
  /// It is an odd number of cache lines, so that the buffers' first lines do not all fall in the same cache set.
  static constexpr unsigned buffer_size = 2048 + 64;
  static constexpr int buffer_group = 0;

  Ring() noexcept = default;
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  Result<> open(unsigned entries);

  /// The next entry to fill in. A full queue is submitted first; null if the kernel will take none of it for now.
  io_uring_sqe* next_entry() noexcept;

  /// Submits, and waits up to `timeout` for a completion. Makes no system call if there is nothing to do.
  void enter(Duration timeout) noexcept;

  /// Calls `handle` with each completion, and the bytes of its buffer if it has one, which is then recycled.
  template <class Handle>
  void reap(Handle handle) noexcept {
    unsigned head = 0;
    unsigned count = 0;
    io_uring_cqe* cqe = nullptr;
    io_uring_for_each_cqe(&ring_, head, cqe) {
      ++count;
      if ((cqe->flags & IORING_CQE_F_BUFFER) == 0) {
        handle(*cqe, std::string_view());
        continue;
      }
      const unsigned id = cqe->flags >> IORING_CQE_BUFFER_SHIFT;
      handle(*cqe, std::string_view(buffer(id), cqe->res > 0 ? static_cast<std::size_t>(cqe->res) : 0));
      provide(id);
    }
    io_uring_cq_advance(&ring_, count);
  }

  /// Leaves the buffers mapped for ever, because the kernel may still write to them.
  void leak_buffers() noexcept { mapping_ = nullptr; }

 private:
  [[nodiscard]] char* buffer(unsigned id) const noexcept { return buffers_ + std::size_t{id} * buffer_size; }
  [[nodiscard]] std::size_t mapping_size() const noexcept;
  Result<> register_buffers();
  void provide(unsigned id) noexcept;

  io_uring ring_{};
  bool open_ = false;
  unsigned enter_flags_ = IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG;
  unsigned buffer_count_ = 0;
  io_uring_buf_ring* mapping_ = nullptr;  // the buffer ring, followed by the buffers
  char* buffers_ = nullptr;
};

}  // namespace dunlin::detail

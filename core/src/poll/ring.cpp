#include "poll/ring.hpp"

#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/clock.hpp"
#include "base/runtime_log.hpp"

namespace dunlin::detail {
namespace {

// Linux 6.15. Without the flag, a thread that sleeps in a ring is counted as waiting for a disk.
constexpr unsigned feature_no_iowait = 1U << 17;
constexpr unsigned enter_no_iowait = 1U << 7;

constexpr unsigned completions_per_entry = 8;
constexpr unsigned buffers_per_entry = 2;

/// A receive that keeps being woken for nothing, as by urgent data behind a gap, goes on to block a kernel thread.
/// By default a thread may have as many of those as RLIMIT_NPROC allows, and a remote peer decides how many.
constexpr unsigned most_kernel_workers = 64;

}  // namespace

Ring::~Ring() {
  if (open_) io_uring_queue_exit(&ring_);
  if (mapping_ != nullptr) munmap(mapping_, mapping_size());
}

Result<> Ring::open(unsigned entries) {
  // COOP_TASKRUN spares the thread an interrupt for each completion. SINGLE_ISSUER with DEFER_TASKRUN measured 5%
  // cheaper still, but ties the ring to one thread, and a ring has to follow its P away from a thread that is stuck.
  io_uring_params params{};
  params.flags = IORING_SETUP_COOP_TASKRUN | IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE;
  params.cq_entries = entries * completions_per_entry;
  if (const int status = io_uring_queue_init_params(entries, &ring_, &params); status < 0) {
    return fail(system_error(-status).wrap("io_uring_setup"));
  }
  open_ = true;
  if ((params.features & feature_no_iowait) != 0) enter_flags_ |= enter_no_iowait;
  buffer_count_ = entries * buffers_per_entry;
  DUNLIN_TRY(register_buffers());
  std::array workers = {most_kernel_workers, most_kernel_workers};
  if (const int status = io_uring_register_iowq_max_workers(&ring_, workers.data()); status < 0) {
    return fail(system_error(-status).wrap("io_uring_register"));
  }
  // A seccomp profile may allow a ring to be made and not to be used.
  if (const int status = io_uring_get_events(&ring_); status < 0) {
    return fail(system_error(-status).wrap("io_uring_enter"));
  }
  return {};
}

std::size_t Ring::mapping_size() const noexcept {
  return buffer_count_ * (sizeof(io_uring_buf) + buffer_size);
}

Result<> Ring::register_buffers() {
  void* memory = mmap(nullptr, mapping_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return fail(system_error(errno).wrap("mmap"));
  // The kernel pins the buffer ring's pages; after a fork, a copy on write must not part us from them.
  madvise(memory, mapping_size(), MADV_DONTFORK);
  mapping_ = static_cast<io_uring_buf_ring*>(memory);
  buffers_ = static_cast<char*>(memory) + buffer_count_ * sizeof(io_uring_buf);

  io_uring_buf_reg registration{};
  registration.ring_addr = reinterpret_cast<std::uintptr_t>(memory);
  registration.ring_entries = buffer_count_;
  registration.bgid = buffer_group;
  if (const int status = io_uring_register_buf_ring(&ring_, &registration, 0); status < 0) {
    return fail(system_error(-status).wrap("io_uring_register"));
  }
  for (unsigned id = 0; id < buffer_count_; ++id) provide(id);
  return {};
}

void Ring::provide(unsigned id) noexcept {
  io_uring_buf_ring_add(mapping_, buffer(id), buffer_size, static_cast<unsigned short>(id),
                        io_uring_buf_ring_mask(buffer_count_), 0);
  io_uring_buf_ring_advance(mapping_, 1);
}

io_uring_sqe* Ring::next_entry() noexcept {
  if (io_uring_sq_space_left(&ring_) == 0) enter(Duration::zero());
  return io_uring_get_sqe(&ring_);
}

void Ring::enter(Duration timeout) noexcept {
  const unsigned to_submit = io_uring_sq_ready(&ring_);
  const bool wait = timeout > Duration::zero();
  const bool kernel_has_work =
      (IO_URING_READ_ONCE(*ring_.sq.kflags) & (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW)) != 0;
  if (to_submit == 0 && !wait && !kernel_has_work) return;

  // liburing 2.3 has no way to pass enter_flags_, so this publishes the queue itself.
  ring_.sq.sqe_head = ring_.sq.sqe_tail;
  io_uring_smp_store_release(ring_.sq.ktail, ring_.sq.sqe_tail);

  const timespec relative = to_timespec(timeout);
  const __kernel_timespec limit{.tv_sec = relative.tv_sec, .tv_nsec = relative.tv_nsec};
  io_uring_getevents_arg argument{};
  if (wait && timeout != Duration::max()) argument.ts = reinterpret_cast<std::uintptr_t>(&limit);
  const int status = io_uring_enter2(static_cast<unsigned>(ring_.ring_fd), to_submit, wait ? 1 : 0, enter_flags_,
                                     reinterpret_cast<sigset_t*>(&argument), sizeof argument);
  // After any of these, what was not submitted stays in the queue for the next call.
  if (status >= 0 || status == -ETIME || status == -EINTR || status == -EAGAIN || status == -EBUSY ||
      status == -ENOMEM) {
    return;
  }
  log_from_runtime<Severity::fatal>("io_uring_enter: {}", system_error(-status));
  std::abort();
}

}  // namespace dunlin::detail

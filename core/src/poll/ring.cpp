#include "poll/ring.hpp"

#include <cerrno>
#include <cstdlib>

#include "base/runtime_log.hpp"

namespace dunlin::detail {

Ring::~Ring() {
  if (open_) io_uring_queue_exit(&ring_);
}

// SINGLE_ISSUER would tie the ring to one thread, and it has to follow its P away from a thread that is stuck.
Result<> Ring::open(unsigned entries) {
  if (const int status = io_uring_queue_init(entries, &ring_, IORING_SETUP_COOP_TASKRUN | IORING_SETUP_SUBMIT_ALL);
      status < 0) {
    return fail(system_error(-status).wrap("io_uring_setup"));
  }
  open_ = true;
  // A seccomp profile may allow a ring to be made and not to be used.
  if (const int status = io_uring_get_events(&ring_); status < 0) {
    return fail(system_error(-status).wrap("io_uring_enter"));
  }
  return {};
}

void Ring::enter() noexcept {
  const int status = io_uring_submit_and_wait(&ring_, 1);
  // After any of these, what was not submitted stays in the queue for the next call.
  if (status >= 0 || status == -EINTR || status == -EAGAIN || status == -ENOMEM) return;
  log_from_runtime<Severity::fatal>("io_uring_enter: {}", system_error(-status));
  std::abort();
}

}  // namespace dunlin::detail

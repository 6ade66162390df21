// A worker pool with back-pressure: the loop cannot get more than seven jobs ahead, and a panic costs one job.

#include <dunlin/core.hpp>

using namespace dunlin;

int main() {
  return run([](const Context& ctx) -> Result<> {
    WorkerPool pool({.workers = 3, .queue = 4});
    for (int id = 1; id <= 20; ++id) {
      DUNLIN_TRY(pool.submit(ctx, [id](const Context& job) {  // parks while the queue is full
        if (id == 13) throw std::runtime_error("unlucky");
        return sleep(job, 5ms);
      }));
    }
    DUNLIN_TRY(pool.stop(ctx.with_timeout(30s)));
    fmt::print("{} succeeded, {} panicked\n", pool.stats().succeeded, pool.stats().panicked);
    return {};
  });
}

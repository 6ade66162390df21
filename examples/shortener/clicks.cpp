#include "clicks.hpp"

namespace shortener {
namespace {

constexpr Duration pause_after_refusal = 1s;
constexpr Duration attempt_timeout = 30s;  // a server that is frozen does not hang up

/// A database that is full or read-only may be mended, so no error makes this give the batch up.
Result<std::vector<Link>> insist(const Context& ctx, const Store& store, const ClickBatch& batch) {
  for (;;) {
    Result<std::vector<Link>> links = store.add_clicks(ctx.with_timeout(attempt_timeout), batch);
    if (links || ctx.done()) return links;
    write_log("cannot store clicks yet: {}", links.error());
    DUNLIN_TRY(sleep(ctx, pause_after_refusal));
  }
}

}  // namespace

Result<> store_clicks(const Receiver<LinkId>& clicks, const Store& store, const Feed& feed,
                      const BatchOptions& options) {
  const metrics::Gauge unstored =
      metrics::registry().gauge("shortener_unstored_clicks", "Counted, and not yet stored.");
  const auto job_for = [&](std::shared_ptr<const ClickBatch> batch) {
    return [&, batch = std::move(batch)](const Context& ctx) -> Result<> {
      const std::vector<Link> links = DUNLIN_TRY(insist(ctx, store, *batch));
      for (const auto& [link, count] : batch->counts) unstored.add(-static_cast<double>(count));
      for (const Link& link : links) feed.announce("clicked", link);
      return {};
    };
  };

  WorkerPool writers({.workers = 2, .queue = 2});
  Ticker ticker(options.period);
  auto batch = std::make_shared<ClickBatch>();
  const auto count = [&](std::optional<LinkId> link) {
    if (!link) return false;
    ++batch->counts[*link];
    unstored.add(1);
    return true;
  };
  // While the writers are held up, the batch stays here and grows: by a number for each link, and not for each click.
  const auto hand_over = [&] {
    if (!batch->counts.empty() && writers.try_submit(job_for(batch))) batch = std::make_shared<ClickBatch>();
    return true;
  };
  while (select(on_recv(clicks, count), on_tick(ticker, hand_over))) {
  }

  const Context limit = Context().with_timeout(options.final_timeout);
  const Result<> submitted = batch->counts.empty() ? Result<>() : writers.submit(limit, job_for(batch));
  const Result<> stopped = writers.stop(limit);
  if ((submitted && stopped) || unstored.value() == 0) return {};
  return fail(Errc::deadline_exceeded, fmt::format("the database did not take the last {} clicks", unstored.value()));
}

}  // namespace shortener

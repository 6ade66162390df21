#include "traffic.hpp"

#include <dunlin/core.hpp>

#include "schedule.hpp"

namespace load_tester {
namespace {

/// Over all workers. A server whose backlog is full slows the ramp, where more attempts would only time out.
constexpr std::size_t most_dials = 1024;

constexpr Duration pause_after_failure = 10ms;

/// When the event with this number is due, at `rate` a second.
Duration offset_of(std::uint64_t number, double rate) noexcept {
  constexpr std::chrono::duration<double> longest = std::chrono::years(200);
  return std::chrono::ceil<Duration>(
      std::min(std::chrono::duration<double>(static_cast<double>(number) / rate), longest));
}

/// It stops at the end of the clock.
TimePoint add(TimePoint moment, Duration duration) noexcept {
  return moment + std::min(duration, TimePoint::max() - moment);
}

bool sleep_until(const Context& ctx, TimePoint due) {
  const Duration left = due - now();
  return left > 0s ? sleep(ctx, left).has_value() : !ctx.done();
}

}  // namespace

Traffic::Traffic(Job job, std::size_t worker) : job_(std::move(job)), worker_(worker) {
  const Plan& plan = job_.plan;
  for (std::size_t number = worker; number < plan.flags.connections; number += plan.processes) {
    lines_.emplace_back(number);
  }
}

Traffic::~Traffic() {
  for (Line& line : lines_) line.close(job_);
  for (const Line& line : lines_) line.await_closed();
}

void Traffic::ramp() {
  const Plan& plan = job_.plan;
  const TimePoint start = now();
  Semaphore dials(plan.share(most_dials, 0));
  WaitGroup running;
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    if (!sleep_until(job_.ctx, start + offset_of(worker_ + i * plan.processes, plan.flags.ramp))) return;
    if (!dials.acquire(job_.ctx)) return;
    running.go([this, &dials, &line = lines_[i]] {
      const bool opened = line.open(job_);
      dials.release();
      if (opened && line.exchange(job_)) job_.tally.ramp_requests += 1;
    });
  }
}

void Traffic::load(TimePoint start) {
  if (job_.plan.flags.duration == 0s || !sleep_until(job_.ctx, start)) return;
  end_ = add(start, job_.plan.flags.duration);
  if (job_.plan.flags.rate != 0) {
    load_at_rate(start);
  } else {
    load_flat_out();
  }
}

/// An open loop: a request is due at its time whatever became of those before, and its latency counts from then. A
/// tester that waited would send nothing during a stall, and so leave the stall out of its figures.
void Traffic::load_at_rate(TimePoint start) {
  const Flags& flags = job_.plan.flags;
  const Schedule schedule(flags, job_.plan.processes, worker_);
  const std::size_t count = schedule.size();
  const Context patience = job_.ctx.with_deadline(add(end_, flags.timeout));

  // Each stream of each line is used once. Then the longest idle is next, which spreads the requests over all.
  const std::size_t streams = std::min(lines_.size() * flags.streams, count);
  const Chan<Line*> idle(streams);
  WaitGroup running;
  for (std::size_t i = 0; i < count; ++i) {
    const TimePoint due = add(start, offset_of(schedule[i], flags.rate));
    if (!sleep_until(job_.ctx, due)) return;
    const Result<Line*> line = i < streams ? &lines_[i % lines_.size()] : idle.recv(patience);
    if (!line) {
      if (!job_.ctx.done()) job_.tally[Fault::unsent].add("no connection was free before the run ended", count - i);
      return;
    }
    running.go([this, &idle, line = *line, due] {
      line->check_idle(job_);
      measure(*line, due);
      idle.send(line);
    });
  }
  std::ignore = sleep_until(job_.ctx, end_);
}

void Traffic::load_flat_out() {
  WaitGroup running;
  for (Line& line : lines_) {
    for (std::size_t stream = 0; stream < job_.plan.flags.streams; ++stream)
      running.go([this, &line] { keep_asking(line); });
  }
}

void Traffic::keep_asking(Line& line) {
  line.check_idle(job_);
  for (TimePoint moment = now(); moment < end_ && !job_.ctx.done();) {
    const std::optional<TimePoint> answered = measure(line, moment);
    if (!answered) sleep(pause_after_failure);
    moment = answered ? *answered : now();
  }
}

/// Returns when the response came, if one did.
std::optional<TimePoint> Traffic::measure(Line& line, TimePoint due) {
  const std::optional<Answer> answer = line.exchange(job_);
  if (!answer) return std::nullopt;
  const TimePoint moment = now();
  job_.tally.latency.record(moment - (job_.plan.flags.rate != 0 ? due : due + answer->held_back));
  job_.tally.requests += 1;
  if (moment > end_) job_.tally.stragglers += 1;
  job_.tally.body_bytes += answer->body_bytes;
  return moment;
}

void Traffic::take_census() {
  if (job_.ctx.done()) return;  // a response that was not waited for would look like a close
  if (job_.plan.flags.expect_push) {
    const Context patience = job_.ctx.with_timeout(job_.plan.flags.timeout);
    for (Line& line : lines_) line.await_push(patience, job_);
  }
  for (Line& line : lines_) line.check_idle(job_);
}

}  // namespace load_tester

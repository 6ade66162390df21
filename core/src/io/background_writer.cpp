#include "core/internal/background_writer.hpp"

#include <dunlin/core/go.hpp>

#include <algorithm>

#include "poll/descriptor.hpp"
#include "sched/park.hpp"
#include "sched/spawn.hpp"

namespace dunlin::detail {

void BackgroundWriter::attach(Socket& socket) noexcept {
  const RuntimeCall call;
  scheduler_ = &call.goroutine()->scheduler;
  Descriptor* descriptor = socket.descriptor_;
  if (descriptor == nullptr) return;
  const std::scoped_lock lock(descriptor->lock);
  if (!descriptor->closed) descriptor->on_stall = this;
}

void BackgroundWriter::notify(ReadyList& woken) noexcept {
  stalled_.store(true, std::memory_order_relaxed);  // published by requests_
  request(woken);
}

void BackgroundWriter::start_writer() noexcept {
  const RuntimeCall call;
  ReadyList woken;
  request(woken);
  ready(call, woken);
}

bool BackgroundWriter::can_run_writer() const noexcept {
  return !scheduler_->stopping();
}

void BackgroundWriter::start_writers(Crowd writers) {
  constexpr std::size_t writers_per_turn = 64;
  // Only those of its own runtime can be left to the goroutine: another may have gone by the time it runs.
  Scheduler* const scheduler = writers.size() > writers_per_turn ? writers.front()->scheduler_ : nullptr;
  const auto at_once = std::ranges::partition(writers, [&](const auto& each) { return each->scheduler_ == scheduler; });
  for (const auto& writer : at_once) writer->start_writer();
  writers.erase(at_once.begin(), at_once.end());
  if (writers.empty()) return;

  auto start_in_turns = [left = std::move(writers)]() mutable {
    for (std::size_t i = 0; i < left.size(); ++i) {
      std::exchange(left[i], nullptr)->start_writer();
      if (i % writers_per_turn == writers_per_turn - 1) yield();
    }
  };
  request_spawn(std::move(start_in_turns), std::source_location::current(), 0,
                [&](const SpawnRequest& spawn) { spawn_in(*scheduler, spawn); });
}

void BackgroundWriter::request(ReadyList& woken) noexcept {
  if (requests_.fetch_add(1, std::memory_order_acq_rel) != 0) return;
  std::shared_ptr<BackgroundWriter> self = weak_from_this().lock();
  if (self == nullptr) return;  // it is being destroyed, and is about to close the socket
  const RuntimeCall call;
  Goroutine& goroutine = call.is_in(*scheduler_) ? call.processor().new_goroutine() : scheduler_->new_goroutine();
  request_spawn([self = std::move(self)] { self->run(); }, std::source_location::current(), 0,
                [&](const SpawnRequest& spawn) { woken.push(prepare_library_code(goroutine, spawn)); });
}

void BackgroundWriter::run() {
  for (std::uint32_t seen = requests_.load(std::memory_order_acquire); seen != 0;) {
    write_out(stalled_.exchange(false, std::memory_order_relaxed));
    seen = requests_.fetch_sub(seen, std::memory_order_acq_rel) - seen;
  }
}

}  // namespace dunlin::detail

#include "base/stderr_queue.hpp"

#include <dunlin/detail/spin_lock.hpp>

#include <poll.h>
#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/clock.hpp"
#include "base/event.hpp"
#include "base/log_format.hpp"
#include "base/repeats.hpp"
#include "base/signals.hpp"

namespace dunlin::detail {
namespace {

constexpr std::size_t log_ring_size = std::size_t{4} << 20;
/// So that a flood of access lines leaves room for an error.
constexpr std::size_t room_for_access_lines = log_ring_size / 4 * 3;

/// The writer waits this long for more lines before it sleeps, so that a busy server seldom has to wake it.
constexpr Duration time_to_gather_lines = 1ms;
constexpr Duration time_to_count_as_stuck = 1s;
constexpr Duration longest_flush_of_a_service = 5s;

constinit std::array<char, log_ring_size> log_ring{};  // only the pages that have been used cost memory

struct StderrQueue {
  SpinLock lock;
  std::atomic<bool> has_writer{false};    // written under lock
  std::atomic<std::uint64_t> queued{0};   // bytes, ever; written under lock
  std::atomic<std::uint64_t> written{0};  // by the writer
  std::atomic<TimePoint> write_began{never};
  std::atomic<std::uint64_t> dropped{0};
  std::uint64_t drops_reported = 0;  // the writer's
  std::atomic<bool> is_service{false};
  std::atomic<bool> should_end{false};
  Event wakeup;

  std::mutex users_mutex;
  std::size_t users = 0;  // users_mutex
  pthread_t thread{};     // users_mutex
};

constinit StderrQueue stderr_queue;

using LinePieces = std::array<std::string_view, 3>;

LinePieces pieces_of(const LogEntry& entry) noexcept {
  return {entry.kind == LogEntry::Kind::message ? "dunlin: " : "", entry.text, "\n"};
}

bool stderr_has_room(int milliseconds) noexcept {
  pollfd polled{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
  return poll(&polled, 1, milliseconds) != 0;
}

/// In one system call if stderr takes that, so that the lines of several processes do not mix.
bool write_whole(LinePieces pieces) noexcept {
  for (;;) {
    std::array<iovec, pieces.size()> vectors{};
    std::ranges::transform(pieces, vectors.begin(),
                           [](std::string_view each) { return iovec{const_cast<char*>(each.data()), each.size()}; });
    const ssize_t result = writev(STDERR_FILENO, vectors.data(), vectors.size());
    if (result < 0 && errno != EINTR && (errno != EAGAIN || !stderr_has_room(-1))) return false;
    auto count = static_cast<std::size_t>(std::max<ssize_t>(result, 0));
    for (std::string_view& piece : pieces) {
      const std::size_t taken = std::min(count, piece.size());
      piece.remove_prefix(taken);
      count -= taken;
    }
    if (std::ranges::all_of(pieces, &std::string_view::empty)) return true;
  }
}

void write_directly(const LogEntry& entry) noexcept {
  const QuietWrites quiet;  // a log collector that has died must not take the program with it
  if ((stderr_queue.is_service && !stderr_has_room(0)) || !write_whole(pieces_of(entry))) count_dropped_entry();
}

/// As many whole lines as a pipe takes in one piece, or one that is longer.
LinePieces next_lines(std::uint64_t begin, std::uint64_t queued) noexcept {
  const auto ends_a_line = [](std::uint64_t end) { return log_ring[(end - 1) % log_ring_size] == '\n'; };
  std::uint64_t end = std::min(queued, begin + PIPE_BUF);
  while (end != begin && !ends_a_line(end)) --end;
  while (end == begin || !ends_a_line(end)) ++end;
  const std::string_view ring(log_ring.data(), log_ring_size);
  const std::string_view first = ring.substr(begin % log_ring_size, end - begin);
  return {first, ring.substr(0, end - begin - first.size()), {}};
}

bool write_watched(const LinePieces& pieces) noexcept {
  stderr_queue.write_began = real_now();
  const bool succeeded = write_whole(pieces);
  stderr_queue.write_began = never;
  return succeeded;
}

void report_dropped() noexcept {
  std::uint64_t& reported = stderr_queue.drops_reported;
  const std::uint64_t dropped = dropped_entries();
  if (dropped == reported) return;
  std::array<char, 128> text;
  const char* end =
      fmt::format_to(text.data(), "dropped {} log entries that stderr could not take", dropped - reported);
  in_log_format({.text = {text.data(), end}}, [&](const LogEntry& entry) {
    if (write_watched(pieces_of(entry))) reported = dropped;
  });
}

/// Returns whether there was anything to write.
bool write_queued() noexcept {
  const std::uint64_t queued = stderr_queue.queued.load(std::memory_order_acquire);  // pairs with queue_for_stderr
  std::uint64_t written = stderr_queue.written.load(std::memory_order_relaxed);
  if (written == queued) return false;
  while (written != queued) {
    const LinePieces lines = next_lines(written, queued);
    if (!write_watched(lines)) {
      for (const std::string_view each : lines)
        stderr_queue.dropped += static_cast<std::uint64_t>(std::ranges::count(each, '\n'));
    }
    written += lines[0].size() + lines[1].size();
    if (written == queued) report_dropped();
    stderr_queue.written.store(written, std::memory_order_release);
  }
  return true;
}

void* run_stderr_writer(void* /*nothing*/) {
  pthread_setname_np(pthread_self(), "dunlin-stderr");
  const QuietWrites quiet;
  while (!stderr_queue.should_end) {
    const TimePoint next_summary = summarize_repeats(real_now());
    write_queued() ? std::this_thread::sleep_for(time_to_gather_lines) : void(stderr_queue.wakeup.wait(next_summary));
  }
  return nullptr;
}

bool flush_at_end() noexcept {
  return flush_stderr(stderr_queue.is_service ? real_now() + longest_flush_of_a_service : never);
}

/// The thread stays with the parent, which writes what was queued.
void forget_writer_in_child() noexcept {
  stderr_queue.has_writer = false;
  stderr_queue.written = stderr_queue.queued.load();
  stderr_queue.write_began = never;
  stderr_queue.dropped = stderr_queue.drops_reported = 0;
  stderr_queue.lock.unlock();
}

}  // namespace

StderrWriter::StderrWriter() noexcept {
  const std::scoped_lock users(stderr_queue.users_mutex);
  if (stderr_queue.users++ != 0 || stderr_queue.has_writer) return;
  if (static bool is_registered = false; !std::exchange(is_registered, true)) {
    std::ignore = std::atexit([] { flush_at_end(); });
    pthread_atfork(nullptr, nullptr, forget_writer_in_child);
  }
  stderr_queue.should_end = false;
  if (pthread_create(&stderr_queue.thread, nullptr, run_stderr_writer, nullptr) != 0) return;
  const std::scoped_lock lock(stderr_queue.lock);
  stderr_queue.has_writer = true;
}

StderrWriter::~StderrWriter() {
  const std::scoped_lock users(stderr_queue.users_mutex);
  if (--stderr_queue.users != 0 || !stderr_queue.has_writer) return;
  flush_at_end();
  {
    // If it is stuck, or another thread is logging, it stays for the life of the process.
    const std::scoped_lock lock(stderr_queue.lock);
    if (stderr_queue.written != stderr_queue.queued) return;
    stderr_queue.has_writer = false;
  }
  stderr_queue.should_end = true;
  wake();
  pthread_join(stderr_queue.thread, nullptr);
}

void StderrWriter::wake() noexcept {
  stderr_queue.wakeup.set();
}

bool queue_for_stderr(const LogEntry& entry) noexcept {
  const LinePieces pieces = pieces_of(entry);
  std::unique_lock lock(stderr_queue.lock);
  if (!stderr_queue.has_writer) {
    lock.unlock();
    write_directly(entry);
    return true;
  }
  std::uint64_t end = stderr_queue.queued.load(std::memory_order_relaxed);
  const std::uint64_t used = end - stderr_queue.written.load(std::memory_order_acquire);  // pairs with write_queued
  const std::size_t room = entry.kind == LogEntry::Kind::access ? room_for_access_lines : log_ring_size;
  if (used + pieces[0].size() + pieces[1].size() + pieces[2].size() > room) return false;
  for (const std::string_view piece : pieces) {
    const std::size_t before_wrap = piece.copy(&log_ring[end % log_ring_size], log_ring_size - end % log_ring_size);
    piece.substr(before_wrap).copy(log_ring.data(), log_ring_size);
    end += piece.size();
  }
  stderr_queue.queued.store(end, std::memory_order_release);
  lock.unlock();
  StderrWriter::wake();
  return true;
}

void wait_or_drop(const LogEntry& entry) noexcept {
  !stderr_queue.is_service&& flush_stderr() ? write_directly(entry) : count_dropped_entry();
}

void count_dropped_entry() noexcept {
  stderr_queue.dropped.fetch_add(1, std::memory_order_relaxed);
}

std::uint64_t dropped_entries() noexcept {
  return stderr_queue.dropped.load(std::memory_order_relaxed);
}

void never_wait_for_stderr() noexcept {
  stderr_queue.is_service = true;
}

bool flush_stderr(TimePoint deadline) noexcept {
  constexpr timespec pause{.tv_sec = 0, .tv_nsec = 200'000};
  for (const std::uint64_t goal = stderr_queue.queued; stderr_queue.written < goal; nanosleep(&pause, nullptr)) {
    const bool is_stuck = real_now() >= later(stderr_queue.write_began, time_to_count_as_stuck);
    if (real_now() >= deadline || (is_stuck && stderr_queue.is_service)) return false;
  }
  return true;
}

void write_last_words(std::string_view text) noexcept {
  constexpr int milliseconds = 1000;
  flush_stderr(real_now() + 2 * time_to_count_as_stuck);
  const QuietWrites quiet;
  if (text.empty() || !stderr_has_room(milliseconds)) return;
  in_log_format({.text = text, .level = LogLevel::error}, [](const LogEntry& entry) { write_whole(pieces_of(entry)); });
}

}  // namespace dunlin::detail

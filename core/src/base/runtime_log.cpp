#include "base/runtime_log.hpp"

#include <dunlin/detail/simulated.hpp>

#include <pthread.h>
#include <semaphore.h>

#include <mutex>
#include <thread>

#include "base/log_format.hpp"

namespace dunlin::detail {
namespace {

struct Letter {
  enum State : std::uint8_t { free, being_written, posted };

  std::atomic<State> state{free};
  LogLevel level = LogLevel::warning;
  std::size_t size = 0;
  std::array<char, longest_relayed_message> text{};
};

// These messages are rate-limited, so only a sink that is stuck leaves no letter free.
constinit std::array<Letter, 16> letters;
sem_t letters_posted;
constinit std::atomic<bool> relay_started{false};
constinit std::atomic<void (*)(const LogEntry&) noexcept> relay_target{nullptr};

void send_to_stderr(const LogEntry& entry) noexcept {
  in_log_format(entry, [](const LogEntry& line) {
    if (!queue_for_stderr(line)) count_dropped_entry();
  });
}

void deliver_letters() {
  pthread_setname_np(pthread_self(), "dunlin-log");
  for (;;) {
    sem_wait(&letters_posted);
    for (Letter& letter : letters) {
      if (letter.state.load(std::memory_order_acquire) != Letter::posted) continue;
      const auto deliver = relay_target.load();
      (deliver != nullptr ? deliver
                          : send_to_stderr)({.text = {letter.text.data(), letter.size}, .level = letter.level});
      letter.state.store(Letter::free, std::memory_order_release);
    }
  }
}

void start_relay() {
  sem_init(&letters_posted, 0, 0);
  std::thread(deliver_letters).detach();
  relay_started = true;
}

}  // namespace

void relay_message(std::string_view text, LogLevel level) noexcept {
  if (level < log_level()) return;
  if (relay_target.load() != nullptr) {
    for (Letter& letter : letters) {
      Letter::State expected = Letter::free;
      if (!letter.state.compare_exchange_strong(expected, Letter::being_written, std::memory_order_acquire)) continue;
      letter.level = level;
      letter.size = text.copy(letter.text.data(), letter.text.size());
      letter.state.store(Letter::posted, std::memory_order_release);
      sem_post(&letters_posted);
      return;
    }
  }
  send_to_stderr({.text = text, .level = level});
}

void use_relay(void (*deliver)(const LogEntry&) noexcept) {
  if (deliver != nullptr && is_simulated()) return;  // it needs a thread
  static std::once_flag started;
  if (deliver != nullptr) std::call_once(started, start_relay);
  relay_target.store(deliver);
}

void restart_relay() {
  if (relay_started) start_relay();
}

}  // namespace dunlin::detail

#include "base/repeats.hpp"

#include <dunlin/detail/simulated.hpp>

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <map>
#include <mutex>

#include "base/clock.hpp"
#include "base/runtime_log.hpp"
#include "core/internal/utf8.hpp"

namespace dunlin::detail {
namespace {

constexpr Duration time_between_summaries = 5s;
constexpr std::size_t longest_example = 400;

struct Repeats {
  [[nodiscard]] std::string summary() const { return fmt::format("{} more like this: {}", unlogged, example); }

  TimePoint due;
  LogLevel level;
  boost::container::static_vector<std::size_t, 10> logged = {};  // the hashes of their texts
  std::uint64_t unlogged = 0;
  std::string example = {};  // the first of those
};

struct RepeatBook {
  std::mutex mutex;
  std::map<std::size_t, Repeats> kinds;  // mutex
  std::atomic<TimePoint> due{never};     // written under mutex
};

RepeatBook& repeat_book() {
  static auto* const book = new RepeatBook;  // threads may log while the process exits
  return *book;
}

}  // namespace

bool is_news(std::size_t kind, std::string_view text, LogLevel level) {
  if (is_simulated()) return true;  // one seed's log must not depend on the seeds before it
  const std::size_t hash = std::hash<std::string_view>()(text);
  const TimePoint due = real_now() + time_between_summaries;
  RepeatBook& book = repeat_book();
  const std::scoped_lock lock(book.mutex);
  Repeats& repeats = book.kinds.try_emplace(kind, Repeats{.due = due, .level = level}).first->second;
  repeats.level = std::max(repeats.level, level);
  if (due < book.due.load()) {
    book.due = due;
    StderrWriter::wake();
  }
  if (repeats.logged.size() != repeats.logged.capacity() && std::ranges::count(repeats.logged, hash) == 0) {
    repeats.logged.push_back(hash);
    return true;
  }
  if (repeats.unlogged++ == 0) repeats.example = scrub_utf8(std::string(text.substr(0, longest_example)));
  return false;
}

TimePoint summarize_repeats(TimePoint moment) noexcept {
  RepeatBook& book = repeat_book();
  if (moment < book.due.load()) return book.due;
  const std::scoped_lock lock(book.mutex);
  TimePoint next = never;
  std::erase_if(book.kinds, [&](const auto& entry) {
    const Repeats& repeats = entry.second;
    if (repeats.due > moment) next = std::min(next, repeats.due);
    if (repeats.due <= moment && repeats.unlogged != 0) relay_message(repeats.summary(), repeats.level);
    return repeats.due <= moment;
  });
  return book.due = next;
}

void summarize_all_repeats() {
  RepeatBook& book = repeat_book();
  std::unique_lock lock(book.mutex);
  const std::map<std::size_t, Repeats> kinds = std::exchange(book.kinds, {});
  book.due = never;
  lock.unlock();
  for (const auto& [kind, repeats] : kinds) {
    if (repeats.unlogged != 0) log_line(repeats.summary(), repeats.level);
  }
}

}  // namespace dunlin::detail

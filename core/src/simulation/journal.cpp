#include "simulation/journal.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <cstring>

#include "core/internal/random.hpp"

namespace dunlin::detail {

void Journal::add(const Event& event) {
  // The addresses of the texts differ between processes.
  for (const std::uint64_t part :
       {static_cast<std::uint64_t>(now().time_since_epoch().count()), event.first, event.second,
        std::strlen(event.text) << 32 | event.word.size() << 16 | event.host.size()}) {
    hash_ ^= part;
    hash_ = next_random(hash_);
  }
  const Entry& entry = keep(event, {});
  if (keeps_story_) story.push_back(entry.describe());
  // Every story has the same last event, so a shorter one differs before it ends.
  if (first_run_ != nullptr && difference_.empty() && story.back() != first_run_->at(count_)) {
    difference_ = fmt::format(
        "it did not repeat itself. Look for a real clock, a real random number, an order that depends on addresses, or "
        "state that outlasts the body.\nThe first run had:\n{}where the second has:\n{}",
        (*first_run_)[count_], story.back());
    difference_.pop_back();
  }
  ++count_;
}

void Journal::add_log_line(std::string_view host, std::string_view line) {
  keep({host, nullptr}, line);
}

const Journal::Entry& Journal::keep(const Event& event, std::string_view log_line) {
  Entry& entry = recent_[kept_++ % recent_.size()];
  entry.time = now();
  entry.event = event;
  if (event.text == nullptr) entry.log_line = log_line;
  if (prints_) std::ignore = std::fputs(entry.describe().c_str(), stderr);
  return entry;
}

std::string Journal::Entry::describe() const {
  std::string text = event.text != nullptr
                         ? fmt::format(fmt::runtime(event.text), event.first, event.second, event.word)
                         : "log: " + log_line;
  const std::string_view file = event.site.file_name();
  if (!file.empty()) text += fmt::format(" (started at {}:{})", file.substr(file.rfind('/') + 1), event.site.line());
  return fmt::format("{:12.6f}s  {:8} {}\n", std::chrono::duration<double>(time - simulation_start).count(), event.host,
                     text);
}

std::string Journal::last_events() const {
  std::string text;
  for (std::uint64_t each = kept_ - std::min(kept_, recent_.size()); each < kept_; ++each)
    text += recent_[each % recent_.size()].describe();
  return text;
}

}  // namespace dunlin::detail

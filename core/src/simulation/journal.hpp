// The events of one seed: the last few for a person, and a hash of them all.
#pragma once

#include <dunlin/core/time.hpp>

#include <array>
#include <source_location>
#include <string>
#include <vector>

namespace dunlin::detail {

/// When every seed begins.
inline constexpr TimePoint simulation_start{1000h};

class Journal {
 public:
  struct Event {
    std::string_view host;
    /// A format that lasts for ever. `{0}` and `{1}` are the numbers, and `{2}` is the word.
    const char* text;
    std::uint64_t first = 0;
    std::uint64_t second = 0;
    std::string_view word = {};  // it lasts as long as the journal
    std::source_location site = {};
  };

  using Story = std::vector<std::string>;

  /// With `first_run`, it compares each event with that run's.
  Journal(bool prints, bool keeps_story, const Story* first_run) noexcept
      : prints_(prints), keeps_story_(keeps_story), first_run_(first_run) {}

  void add(const Event& event);
  /// It is no event, since its text may have an address in it.
  void add_log_line(std::string_view host, std::string_view line);

  [[nodiscard]] std::string last_events() const;
  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }
  [[nodiscard]] std::uint64_t hash() const noexcept { return hash_; }
  /// Explains the first event that is not the first run's. Empty if there is none.
  [[nodiscard]] const std::string& difference() const noexcept { return difference_; }

  Story story;  // every event, if that was asked for

 private:
  struct Entry {
    [[nodiscard]] std::string describe() const;

    TimePoint time;
    Event event;
    std::string log_line;
  };

  const Entry& keep(const Event& event, std::string_view log_line);

  const bool prints_;
  const bool keeps_story_;
  const Story* const first_run_;
  std::array<Entry, 64> recent_{};
  std::uint64_t kept_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t hash_ = 0;
  std::string difference_;
};

}  // namespace dunlin::detail

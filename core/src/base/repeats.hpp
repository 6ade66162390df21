// Keeps an error that happens thousands of times a second from filling the log.
//
// For five seconds from the first error of a kind, each different text is logged once, and only ten of them. The rest
// are counted, and one line then says how many there were.
#pragma once

#include <dunlin/core/log.hpp>
#include <dunlin/core/time.hpp>

#include <cstddef>
#include <string_view>

namespace dunlin::detail {

/// Whether to log `text`. If not, it has been counted. `kind` is a hash of what its repeats have in common.
[[nodiscard]] bool is_news(std::size_t kind, std::string_view text, LogLevel level);

/// For the thread that writes stderr: logs the summaries that are due, and says when the next is.
TimePoint summarize_repeats(TimePoint moment) noexcept;

/// For a runtime that is ending: logs them all, and forgets what has been seen.
void summarize_all_repeats();

}  // namespace dunlin::detail

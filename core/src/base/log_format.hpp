// The log's level and format, and an entry as JSON.
#pragma once

#include <dunlin/core/result.hpp>

#include "core/internal/log.hpp"

namespace dunlin::detail {

/// Reads DUNLIN_LOG_LEVEL and DUNLIN_LOG_FORMAT, unless the program has made its own choice.
[[nodiscard]] Result<> configure_log(std::string_view level, std::string_view format);

/// From now on, a change of the level reaches every process that is forked from this one.
void share_log_level() noexcept;

[[nodiscard]] bool logs_json() noexcept;

/// These allocate only if the buffer behind `out` has to grow.
void append_json_string(fmt::appender out, std::string_view text);
void append_json_entry(fmt::appender out, const LogEntry& entry);

/// For a message of the runtime's own: calls `write` with the entry as stderr is to have it. It does not allocate, and
/// so may cut the text short.
void in_log_format(const LogEntry& entry, FunctionRef<void(const LogEntry&)> write) noexcept;

}  // namespace dunlin::detail

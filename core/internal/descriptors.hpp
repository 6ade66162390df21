// Keeping the last descriptors under `ulimit -n` for those who need them most: probes and the admin port.
//
// The kernel always gives the lowest free number. So a descriptor's number tells how few are left, and nothing has to
// be counted: not even what the program and its libraries have opened.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dunlin::detail {

/// Connections stop first, so that those which have been accepted can still be served.
enum class DescriptorUse : std::uint8_t { connection, download };

/// How many connections leave enough for the runtime, and for what handlers open.
[[nodiscard]] std::size_t connections_within_file_limit(std::size_t procs) noexcept;

/// Whether `fd` is one of the last, which are not for `use`.
[[nodiscard]] bool is_kept_back(int fd, DescriptorUse use) noexcept;

/// Whether the next descriptor would not be.
[[nodiscard]] bool has_descriptor_for(DescriptorUse use) noexcept;

}  // namespace dunlin::detail

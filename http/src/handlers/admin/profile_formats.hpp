#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <boost/json/array.hpp>

#include "core/internal/profiles.hpp"

namespace dunlin::http::detail {

enum class ProfileKind : std::uint8_t { cpu, block, goroutine };

/// For another worker. All are forks of one process, so an address means the same in each.
[[nodiscard]] std::string pack_profile(const Profile& profile);
void add_packed_profile(std::string_view packed, Profile& sum);

// These name addresses, and so need a thread's own stack.

/// In pprof's format.
[[nodiscard]] std::string to_pprof(const Profile& profile, ProfileKind kind, Duration length);
/// For the live page: the program's own frames, and the calls that it had made, with the innermost first.
[[nodiscard]] boost::json::array frames_as_json(const Backtrace& stack);
[[nodiscard]] boost::json::array to_flame_stacks(const Profile& profile);

}  // namespace dunlin::http::detail

// Which connection a command may use, and whether it may be sent twice.
#pragma once

#include <dunlin/core/result.hpp>

namespace dunlin::redis::detail {

/// A batch takes the greatest route of its commands.
enum class Route : std::uint8_t {
  read,      // shared; it changes nothing, so it may be abandoned or repeated
  write,     // shared
  own,       // a connection of its own
  blocking,  // likewise, and its reply may take any time
};

enum class Setting : bool { alone, in_batch };

/// For the command at the start of `request`. It fails for one that would change the state of its connection.
[[nodiscard]] Result<Route> route_of(std::string_view request, Setting setting);

/// In capitals.
[[nodiscard]] std::string name_of(std::string_view request);

}  // namespace dunlin::redis::detail

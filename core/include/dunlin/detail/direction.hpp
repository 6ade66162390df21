#pragma once

namespace dunlin::detail {

enum class Direction : bool { in, out };

}  // namespace dunlin::detail

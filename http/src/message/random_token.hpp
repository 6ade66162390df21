#pragma once

#include <string>

namespace dunlin::detail {

/// 32 hex digits that will not come up again. They are not secret.
std::string random_token();

}  // namespace dunlin::detail

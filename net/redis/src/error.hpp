#pragma once

#include <dunlin/redis/error.hpp>

namespace dunlin::redis::detail {

[[nodiscard]] inline std::unexpected<Error> failure(Code code, std::string message) {
  return fail(make_error_code(code), std::move(message));
}

}  // namespace dunlin::redis::detail

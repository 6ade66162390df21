// Each library's insides have a namespace of their own, so that two names cannot clash in silence at the link.
#pragma once

#include <dunlin/core/result.hpp>

namespace dunlin::net::detail {
using namespace dunlin::detail;
}

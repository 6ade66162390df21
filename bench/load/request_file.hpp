// The file of --requests: JSON objects, in an array or one to a line.
#pragma once

#include "mix.hpp"

namespace load_tester {

/// `defaults` is what the flags say, which each request of the file may add to or overrule.
Result<Mix> read_request_file(const Context& ctx, const file::Path& path, const RequestSpec& defaults, bool http2);

}  // namespace load_tester

// The thread-locals of a library that was loaded with `dlopen`. They are on the heap, where a TlsWatch does not look;
// but the library asks for their address at each use. A use counts as a lock that is held until the work ends.
#pragma once

#include "base/tls_layout.hpp"

namespace dunlin::detail {

/// From now on, in the whole process.
void watch_late_thread_locals();

/// Something to name in a message, if a thread's `held_locks()` show such a use; or null.
[[nodiscard]] const TlsVariable* late_thread_local_in(unsigned locks) noexcept;

}  // namespace dunlin::detail

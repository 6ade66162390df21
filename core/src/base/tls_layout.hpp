// Where the program's thread-locals are: those of the executable and of the libraries that it is linked to, less those
// of dunlin, libc, the C++ runtime, the allocator and the sanitizers.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace dunlin::detail {

/// A variable; or, where there is no symbol table to tell them apart, a run of variables.
struct TlsVariable {
  std::ptrdiff_t offset = 0;  // from the thread pointer, and so the same for every thread
  std::string initial;        // its bytes in a new thread
  std::string name;           // for a message
  bool is_cache = false;      // nothing relies on its bytes across a park, though a frame may hold its address
};

/// In order of offset.
const std::vector<TlsVariable>& program_thread_locals();

/// The loader's number for the first library whose thread-locals are not among those, since it was loaded later.
std::size_t first_late_tls_module();

}  // namespace dunlin::detail

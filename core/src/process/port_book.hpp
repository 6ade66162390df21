// The ports that a supervisor keeps for its workers.
//
// SO_REUSEPORT alone would let a second copy of the program take half the connections without a word, and would give
// each worker a different port 0. So the supervisor binds each address first, as an ordinary server would, and holds
// it without listening: no connection is ever queued for a process that does not accept it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "process/link.hpp"

namespace dunlin::detail {

/// Of the address that `socket` is bound to.
PortGrant grant_of(const UniqueFd& socket) noexcept;

class PortBook {
 public:
  /// Equal requests get the same port.
  PortGrant reserve(const PortRequest& request);

  /// Lets a successor have the ports as soon as the workers stop listening.
  void release() noexcept { held_.clear(); }

 private:
  std::map<std::string, PortGrant> grants_;
  std::vector<UniqueFd> held_;
};

}  // namespace dunlin::detail

#pragma once

#include <dunlin/core/chan.hpp>

#include <csignal>
#include <vector>

namespace dunlin {

/// A channel that gets each of `which` as it arrives, for as long as a copy of it lives. Afterwards a signal has the
/// effect that it had before. Signals that come close together, or while 64 are unread, may count as one.
/// It panics for a signal that cannot be caught, or that reports a fault.
[[nodiscard]] Receiver<int> signals(std::vector<int> which);

}  // namespace dunlin

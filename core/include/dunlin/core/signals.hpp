/// @file
/// Receiving Unix signals through a channel.
#pragma once

#include <dunlin/core/chan.hpp>

#include <csignal>
#include <vector>

namespace dunlin {

/// Returns a channel that receives each of the signals in `which` as it arrives.
///
/// ```cpp
/// for (const int number : signals({SIGHUP})) write_log("got signal {}", number);
/// ```
///
/// When the last copy of the Receiver is destroyed, each signal gets back the effect that it had before. Signals that
/// arrive close together, or while 64 are unread, may be delivered as one. Panics for a signal that cannot be caught,
/// or that reports a fault, such as SIGSEGV.
[[nodiscard]] Receiver<int> signals(std::vector<int> which);

}  // namespace dunlin

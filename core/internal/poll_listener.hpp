// How a netpoller tells of an event that no goroutine is parked for.
#pragma once

#include <cstdint>

namespace dunlin::detail {

class ReadyList;

/// How far a peer has gone. TCP cannot tell a peer that has closed from one that has only finished sending.
enum class Hangup : std::uint8_t { none, finished, reset };

class PollListener {
 public:
  /// Runs inside the runtime, with the Descriptor locked.
  virtual void notify(ReadyList& woken) noexcept = 0;

 protected:
  ~PollListener() = default;
};

}  // namespace dunlin::detail

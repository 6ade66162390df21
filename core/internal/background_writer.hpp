// For a connection that many goroutines send on, none of which should wait for the peer.
#pragma once

#include <dunlin/detail/socket.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/internal/poll_listener.hpp"

namespace dunlin::detail {

class Scheduler;

/// A goroutine that exists only while there is something to write. It starts when it is asked to, and when bytes that
/// were posted to the socket did not all fit; so whoever posts may walk away.
/// The class that derives from this owns the socket, and is itself owned by a `shared_ptr`.
class BackgroundWriter : public PollListener, public std::enable_shared_from_this<BackgroundWriter> {
 public:
  BackgroundWriter(const BackgroundWriter&) = delete;
  BackgroundWriter& operator=(const BackgroundWriter&) = delete;

  using Crowd = std::vector<std::shared_ptr<BackgroundWriter>>;

  /// As `start_writer` for each, without parking. Many are started a few at a time, by a goroutine: all at once, they
  /// would take a record each, and be queued in front of every request.
  static void start_writers(Crowd writers);

  /// What was posted has stalled.
  void notify(ReadyList& woken) noexcept final;

 protected:
  BackgroundWriter() = default;
  ~BackgroundWriter() = default;

  /// Comes first, in a goroutine. It lasts until the socket is closed.
  void attach(Socket& socket) noexcept;

  /// Has `write_out` called soon, or once more if it is running. Any thread may call it.
  void start_writer() noexcept;

  /// False once the runtime has ended, and abandoned the socket's goroutine.
  [[nodiscard]] bool can_run_writer() const noexcept;

  /// After a stall it must end with a write, if only an empty one, and not with a post.
  virtual void write_out(bool stalled) = 0;

 private:
  void request(ReadyList& woken) noexcept;
  void run();

  Scheduler* scheduler_ = nullptr;
  std::atomic<std::uint32_t> requests_{0};  // whoever raises it from zero starts the goroutine
  std::atomic<bool> stalled_{false};
};

}  // namespace dunlin::detail

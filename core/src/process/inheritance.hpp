// The listening sockets that a process starts with: systemd's (sd_listen_fds(3)), and its predecessor's.
//
// A restart passes the sockets themselves, so that each port has one queue of connections throughout. With a second
// socket on the port, the kernel would reset whatever was in the queue of the first when that closed.
#pragma once

#include <dunlin/detail/unique_fd.hpp>

#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace dunlin::detail {

/// A listener as one process passes it to another.
struct NamedListener {
  std::string name;  // a ListenerRecord's; empty for one of systemd's
  std::size_t slot;  // the worker that had it
  UniqueFd fd;
};

/// Any thread may use it. A supervisor keeps its workers' listeners here, so that each new worker inherits them.
class Inheritance {
 public:
  /// The environment variable in which a process finds what its predecessor has `describe`d.
  static constexpr std::string_view variable = "DUNLIN_HANDOVER";

  static Inheritance& get();
  /// `link` is where the successor says that it is ready.
  static std::string describe(int link, std::span<const NamedListener> listeners);

  /// These stay open for the life of the process.
  [[nodiscard]] std::span<const UniqueFd> managers_sockets() const noexcept { return managers_sockets_; }

  /// Nothing if there is none of that name.
  UniqueFd take(std::string_view name);
  /// Whether the worker in `slot` had any that is still here.
  [[nodiscard]] bool has_any_for(std::size_t slot);
  /// Duplicates of all that is here.
  std::vector<NamedListener> copies();

  /// Keeps one of each name: that of `slot`, or else another's to share.
  void narrow_to(std::size_t slot);
  void put(NamedListener listener);
  /// Those of `slot`; or only the one of them that has `name`.
  void close_listeners(std::size_t slot, std::string_view name = {});
  void close_listeners();

  /// Says that this process is ready. False if it has no predecessor.
  bool tell_predecessor();
  /// For a worker, whose supervisor does that.
  void forget_predecessor();

 private:
  Inheritance();

  void read_handover(const std::string& text);

  std::vector<UniqueFd> managers_sockets_;
  std::mutex mutex_;
  std::vector<NamedListener> listeners_;  // mutex_
  UniqueFd predecessor_;                  // mutex_
};

/// It is invalid if there is no descriptor to be had.
UniqueFd duplicate(int fd) noexcept;

}  // namespace dunlin::detail

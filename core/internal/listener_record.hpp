// What ties a net::Listener to the rest of its process: to the sockets that the process was started with, to its other
// workers, and to the process that will succeed it.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/detail/list.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <sys/socket.h>

#include <atomic>
#include <string>

namespace dunlin::detail {

[[nodiscard]] bool is_worker_process() noexcept;

/// Any thread may use it. Its calls come in the order in which they are declared.
class ListenerRecord : public ListNode<ListenerRecord> {
 public:
  /// `address` is as it was asked for, perhaps with port 0. With its rank among the open listeners that asked for the
  /// same, it is the name by which another process knows this listener.
  explicit ListenerRecord(const std::string& address, bool is_udp = false);
  ListenerRecord(const ListenerRecord&) = delete;
  ListenerRecord& operator=(const ListenerRecord&) = delete;
  ~ListenerRecord() { close(); }

  /// The socket of that name that the process has inherited; or one of systemd's that `fits`; or none.
  UniqueFd inherit(FunctionRef<bool(int fd)> fits);

  /// For a worker that has inherited none. Has the address reserved, and fills in its port. It parks.
  [[nodiscard]] Result<> reserve_port(sockaddr_storage& address, socklen_t size, bool reuse_port) const;

  /// `fd` stays open until `close`.
  void open(int fd);

  /// The process is ready once all its stream listeners are accepting, and it has taken all that its predecessor had.
  void note_accepting() {
    if (!is_accepting_.load(std::memory_order_relaxed)) begin_accepting();
  }

  /// Whether a Unix socket's file should go when it closes.
  [[nodiscard]] bool is_last_user() const noexcept;

  void close() noexcept;

 private:
  friend class ListenerTable;

  void begin_accepting();

  const bool is_udp_;  // such a socket may be only for sending, so nobody waits for its first use

  // The table's mutex guards these.
  std::string name_;
  std::uint16_t rank_ = 0;
  int fd_ = -1;
  int managers_socket_ = -1;  // of which fd_ is a duplicate
  bool is_inherited_ = false;
  std::atomic<bool> is_accepting_{false};
};

}  // namespace dunlin::detail

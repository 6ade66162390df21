/// @file
/// UDP: sending and receiving packets, one at a time or in batches.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/socket.hpp>
#include <dunlin/net/address.hpp>

#include <memory>
#include <span>
#include <string_view>

namespace dunlin::detail {
class ListenerRecord;
}

namespace dunlin::net {

/// One packet. To answer one, change its `data` and write it.
struct Packet {
  /// The content, which may be empty. It is a view of the buffer that was read into.
  std::string_view data = {};
  /// Where the packet came from, or is to go. Leave it empty to write to the address that was dialled.
  Address peer = {};
  /// On a socket that listens on every address, the one that the packet came to. A client expects its answer from
  /// there.
  Address local = {};
};

/// Room for a batch of packets of any size. It is move-only, and only one goroutine may use it at a time.
class PacketBuffer {
 public:
  /// Makes room for `count` packets, from 1 to 1,024. Each takes 64 KiB of address space, but only the memory that
  /// packets have filled. Panics if `count` is out of range.
  explicit PacketBuffer(std::size_t count = 32);
  PacketBuffer(PacketBuffer&& other) noexcept;
  PacketBuffer& operator=(PacketBuffer&& other) noexcept;
  ~PacketBuffer();

 private:
  friend class PacketConn;
  struct State;

  std::unique_ptr<State> state_;
};

/// Options for `listen_udp`.
struct UdpOptions {
  /// Lets other sockets with this option have the same port. The kernel then gives each peer's packets to one of them.
  bool reuse_port = false;
  /// The bytes that the kernel keeps for packets that have not been read, or zero for its default. It drops the packets
  /// that do not fit. `net.core.rmem_max` caps this.
  int receive_buffer = 0;
};

/// A UDP socket, from `listen_udp` or `dial_udp`. It is move-only, and its destructor closes it.
///
/// Any number of goroutines may read and write at once. A call that waits fails with the context's error if `ctx` is
/// cancelled, and loses no packet by that. After `close`, calls fail with `Errc::closed`.
class PacketConn {
 public:
  /// Makes a closed PacketConn.
  PacketConn() noexcept;
  PacketConn(PacketConn&& other) noexcept;
  PacketConn& operator=(PacketConn&& other) noexcept;
  ~PacketConn();

  /// Waits for one packet, and copies it into `buffer`. A packet that does not fit is dropped, and the call fails with
  /// `Errc::too_large`. 65,535 bytes hold any packet.
  ///
  /// After `dial_udp`, a read or a write fails with `std::errc::connection_refused` if an earlier packet found nobody
  /// listening. The socket can still be used.
  [[nodiscard]] Result<Packet> read(const Context& ctx, std::span<char> buffer);

  /// Waits for at least one packet, and returns as many as have come and fit `buffer`, with one system call. They are
  /// valid until the buffer is next used.
  [[nodiscard]] Result<std::span<Packet>> read(const Context& ctx, PacketBuffer& buffer);

  /// Sends one packet, and waits while the kernel has no room for it. Success does not mean that it will arrive. Fails
  /// with `std::errc::message_size` if the packet is too long.
  [[nodiscard]] Result<> write(const Context& ctx, const Packet& packet) { return write(ctx, {&packet, 1}); }

  /// Sends `data` as one packet to the address that was dialled.
  [[nodiscard]] Result<> write(const Context& ctx, std::string_view data) { return write(ctx, Packet{.data = data}); }

  /// Sends `packets` in order, many to a system call. If the kernel refuses one, such as for its address, the others
  /// are still sent, and the call then fails with the first error.
  [[nodiscard]] Result<> write(const Context& ctx, std::span<const Packet> packets);

  /// Returns the socket's own address, with the port that the kernel chose if you asked for port 0.
  [[nodiscard]] const Address& address() const noexcept { return address_; }

  /// Closes the socket, and wakes the calls that wait. Any thread may call this at any time.
  void close() noexcept;

 private:
  friend Result<PacketConn> listen_udp(const Context& ctx, std::string_view address, const UdpOptions& options);
  friend Result<PacketConn> dial_udp(const Context& ctx, std::string_view address);

  void note_use();

  detail::Socket socket_;
  Address address_;
  std::unique_ptr<detail::ListenerRecord> record_;  // if it has a port that a restart must keep
};

/// Opens a socket that receives the packets sent to `address`, such as `127.0.0.1:5353`, or `:5353` for every address
/// of the machine. It waits only to look up a host name.
///
/// Unless the port is 0, the workers of `Options::processes` share it, and a restart passes the socket on.
[[nodiscard]] Result<PacketConn> listen_udp(const Context& ctx, std::string_view address,
                                            const UdpOptions& options = {});

/// Opens a socket that exchanges packets with `address` alone. It sends nothing, and waits only to look up a host name.
/// A name that has both kinds of address gives IPv4, as it does for `listen_udp`.
[[nodiscard]] Result<PacketConn> dial_udp(const Context& ctx, std::string_view address);

}  // namespace dunlin::net

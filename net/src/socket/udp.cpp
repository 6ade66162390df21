// Batches are the kernel's own recvmmsg and sendmmsg, so they work alike with both pollers.
#include <dunlin/net/udp.hpp>

#include <stdexcept>
#include <vector>

#include "core/internal/kernel.hpp"
#include "core/internal/listener_record.hpp"
#include "socket/open.hpp"
#include "socket/packet_slot.hpp"

namespace dunlin::net {
namespace {

using detail::check_call;
using detail::PacketSlot;
using detail::set_option;
using detail::SocketAddress;
using detail::UniqueFd;

constexpr std::size_t largest_packet = std::size_t{64} << 10;
constexpr std::size_t most_packets_read = 1024;  // the kernel's limit
/// Their headers are on the stack.
constexpr std::size_t most_packets_written = 32;

Result<UniqueFd> open_packet_socket(const SocketAddress& address) {
  if (address.family() == AF_UNIX) return fail(std::errc::address_family_not_supported, "UDP needs an IP address");
  UniqueFd fd(detail::kernel.socket(address.family(), SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  DUNLIN_TRY(check_call(fd.get()));
  return fd;
}

Result<UniqueFd> bind_packet_socket(const Address& address, bool reuse_port, const detail::ListenerRecord* record) {
  SocketAddress raw(address);
  if (record != nullptr && detail::is_worker_process()) {
    DUNLIN_TRY(record->reserve_port(raw.storage, raw.size, reuse_port));
    reuse_port = true;
  }
  UniqueFd fd = DUNLIN_TRY(open_packet_socket(raw));
  if (raw.family() == AF_INET6) DUNLIN_TRY(set_option(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0));
  if (reuse_port) DUNLIN_TRY(set_option(fd.get(), SOL_SOCKET, SO_REUSEPORT, 1));
  if (address.host() == "::") DUNLIN_TRY(set_option(fd.get(), IPPROTO_IPV6, IPV6_RECVPKTINFO, 1));
  if (address.host() == "::" || address.host() == "0.0.0.0")
    DUNLIN_TRY(set_option(fd.get(), IPPROTO_IP, IP_PKTINFO, 1));
  DUNLIN_TRY(check_call(detail::kernel.bind(fd.get(), raw.get(), raw.size)));
  return fd;
}

Result<std::size_t> receive_packets(const Context& ctx, detail::Socket& socket, std::span<mmsghdr> messages) {
  return socket.retry(ctx, detail::Direction::in, [messages](int fd) {
    return detail::kernel.recvmmsg(fd, messages.data(), static_cast<unsigned>(messages.size()), MSG_DONTWAIT, nullptr);
  });
}

}  // namespace

struct PacketBuffer::State {
  explicit State(std::size_t count)
      : bytes(std::make_unique_for_overwrite<char[]>(count * largest_packet)),  // NOLINT(modernize-avoid-c-arrays)
        slots(count),
        messages(count),
        packets(count),
        used(count) {}  // NOLINT(modernize-avoid-c-arrays): a vector would touch every page

  std::unique_ptr<char[]> bytes;  // NOLINT(modernize-avoid-c-arrays)
  std::vector<PacketSlot> slots;
  std::vector<mmsghdr> messages;
  std::vector<Packet> packets;
  std::size_t used;  // the messages that have to be prepared again
};

PacketBuffer::PacketBuffer(std::size_t count) {
  if (count == 0 || count > most_packets_read)
    throw std::invalid_argument("a PacketBuffer holds from 1 to 1,024 packets");
  state_ = std::make_unique<State>(count);
}

PacketBuffer::PacketBuffer(PacketBuffer&& other) noexcept = default;
PacketBuffer& PacketBuffer::operator=(PacketBuffer&& other) noexcept = default;
PacketBuffer::~PacketBuffer() = default;

PacketConn::PacketConn() noexcept = default;
PacketConn::PacketConn(PacketConn&& other) noexcept = default;

PacketConn& PacketConn::operator=(PacketConn&& other) noexcept {
  PacketConn taken(std::move(other));
  std::swap(socket_, taken.socket_);
  std::swap(address_, taken.address_);
  std::swap(record_, taken.record_);
  return *this;
}

PacketConn::~PacketConn() {
  close();
}

void PacketConn::close() noexcept {
  if (record_) record_->close();
  socket_.close();
}

void PacketConn::note_use() {
  if (record_) record_->note_accepting();
}

Result<Packet> PacketConn::read(const Context& ctx, std::span<char> buffer) {
  note_use();
  PacketSlot slot{};
  mmsghdr message{};
  slot.prepare_to_read(message.msg_hdr, buffer);
  DUNLIN_TRY(receive_packets(ctx, socket_, {&message, 1}));
  if ((message.msg_hdr.msg_flags & MSG_TRUNC) == 0) return slot.packet_read(message, address_.port());
  return fail(Errc::too_large, fmt::format("a packet was longer than the buffer's {} bytes", buffer.size()));
}

Result<std::span<Packet>> PacketConn::read(const Context& ctx, PacketBuffer& buffer) {
  note_use();
  auto& [bytes, slots, messages, packets, used] = *buffer.state_;
  for (std::size_t i = 0; i < used; ++i)
    slots[i].prepare_to_read(messages[i].msg_hdr, {&bytes[i * largest_packet], largest_packet});
  used = DUNLIN_TRY(receive_packets(ctx, socket_, messages));
  for (std::size_t i = 0; i < used; ++i) packets[i] = slots[i].packet_read(messages[i], address_.port());
  return std::span(packets).first(used);
}

// sendmmsg stops at a packet that fails, and reports its error only if that one comes first.
Result<> PacketConn::write(const Context& ctx, std::span<const Packet> packets) {
  note_use();
  std::array<PacketSlot, most_packets_written> slots;
  std::array<mmsghdr, most_packets_written> messages;
  Result<> outcome;
  while (!packets.empty()) {
    const std::size_t count = std::min(packets.size(), most_packets_written);
    for (std::size_t i = 0; i < count; ++i) slots[i].prepare_to_write(messages[i].msg_hdr, packets[i]);
    const Result<std::size_t> sent = socket_.retry(ctx, detail::Direction::out, [&](int fd) {
      return detail::kernel.sendmmsg(fd, messages.data(), static_cast<unsigned>(count), MSG_DONTWAIT);
    });
    if (!sent && (ctx.done() || sent.error() == Errc::closed)) return fail(sent.error());
    if (!sent && outcome) {
      const Address& peer = packets.front().peer;
      outcome = fail(peer.family() == Address::Family::none ? sent.error()
                                                            : sent.error().wrap(fmt::format("send to {}", peer)));
    }
    packets = packets.subspan(sent.value_or(1));
  }
  return outcome;
}

Result<PacketConn> listen_udp(const Context& ctx, std::string_view address, const UdpOptions& options) {
  const Address wanted = DUNLIN_TRY(detail::address_to_bind(ctx, address));
  PacketConn conn;
  Result<UniqueFd> fd = UniqueFd();
  if (wanted.port() != 0) {
    conn.record_ = std::make_unique<detail::ListenerRecord>("udp " + wanted.to_string(), /*is_udp=*/true);
    fd = conn.record_->inherit([](int /*stream_socket*/) { return false; });
  }
  if (!*fd) fd = bind_packet_socket(wanted, options.reuse_port, conn.record_.get());
  if (!fd) return fail(fd.error().wrap(fmt::format("listen on UDP {}", address)));
  if (options.receive_buffer != 0) DUNLIN_TRY(set_option(fd->get(), SOL_SOCKET, SO_RCVBUF, options.receive_buffer));
  const SocketAddress bound = SocketAddress::of(fd->get());
  conn.address_ = bound.to_address();
  if (conn.record_) conn.record_->open(fd->get());
  conn.socket_ = detail::Socket(*std::move(fd), bound.family());
  return conn;
}

Result<PacketConn> dial_udp(const Context& ctx, std::string_view address) {
  const SocketAddress peer(DUNLIN_TRY(detail::address_to_bind(ctx, address)));
  UniqueFd fd = DUNLIN_TRY(open_packet_socket(peer));
  if (const Result<> joined = check_call(detail::kernel.connect(fd.get(), peer.get(), peer.size)); !joined)
    return fail(joined.error().wrap(fmt::format("dial UDP {}", address)));
  PacketConn conn;
  conn.address_ = SocketAddress::of(fd.get()).to_address();
  conn.socket_ = detail::Socket(std::move(fd), peer.family());
  return conn;
}

}  // namespace dunlin::net

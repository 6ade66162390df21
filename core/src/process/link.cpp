#include "process/link.hpp"

#include <array>
#include <cerrno>

namespace dunlin::detail {
namespace {

struct LinkHeader {
  std::uint64_t kind : 8;
  std::uint64_t size : 56;
};

constexpr std::uint64_t largest_body = (std::uint64_t{1} << 56) - 1;
constexpr std::size_t link_read_size = 2048;

/// A `msghdr` with room for one descriptor.
struct Envelope {
  explicit Envelope(std::span<char> bytes) noexcept : piece{bytes.data(), bytes.size()} {
    header.msg_iov = &piece;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
  }

  iovec piece;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

ssize_t send_some(int link, std::span<char> bytes, int passed) noexcept {
  Envelope envelope(bytes);
  if (passed >= 0) {
    envelope.header.msg_controllen = envelope.control.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    rights->cmsg_len = CMSG_LEN(sizeof passed);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &passed, sizeof passed);
  }
  return sendmsg(link, &envelope.header, MSG_NOSIGNAL);
}

}  // namespace

void Link::send(LinkMessage::Kind kind, std::string_view body, int passed) {
  output_.append(to_link_body(LinkHeader{.kind = std::to_underlying(kind), .size = body.size() & largest_body}));
  output_.append(body);
  flush(passed);
}

void Link::flush(int passed) noexcept {
  while (!output_.empty()) {
    const ssize_t count = send_some(fd(), output_.span(), passed);
    if (count >= 0) {
      passed = -1;
      output_.consume(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      return;
    } else if (errno != EINTR) {
      break;
    }
  }
  output_.reset();
}

ssize_t Link::receive_some() {
  Envelope envelope(input_.reserve(link_read_size));
  envelope.header.msg_controllen = envelope.control.size();
  const ssize_t count = recvmsg(fd(), &envelope.header, MSG_CMSG_CLOEXEC);
  if (count <= 0) return count;
  int passed = -1;  // as it stays if the process had no room for it
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) std::memcpy(&passed, CMSG_DATA(rights), sizeof passed);
  if (passed >= 0 || (envelope.header.msg_flags & MSG_CTRUNC) != 0) received_.emplace_back(passed);
  return count;
}

std::optional<LinkMessage> Link::receive() {
  for (;;) {
    const auto header = from_link_body<LinkHeader>(input_.view());
    if (input_.size() >= sizeof header + header.size) {
      LinkMessage message{.kind = static_cast<LinkMessage::Kind>(header.kind),
                          .body = std::string(input_.view().substr(sizeof header, header.size))};
      input_.consume(sizeof header + header.size);
      if (message.kind == LinkMessage::Kind::listening && !received_.empty()) {
        message.fd = std::move(received_.front());
        received_.pop_front();
      }
      return message;
    }
    const ssize_t count = receive_some();
    if (count > 0) {
      input_.commit(static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      ended_ = count == 0 || errno != EAGAIN;
      return std::nullopt;
    }
  }
}

}  // namespace dunlin::detail

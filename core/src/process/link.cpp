#include "process/link.hpp"

#include <cerrno>

namespace dunlin::detail {
namespace {

struct LinkHeader {
  std::uint64_t kind : 8;
  std::uint64_t size : 56;
};

constexpr std::uint64_t largest_body = (std::uint64_t{1} << 56) - 1;
constexpr std::size_t link_read_size = 2048;

}  // namespace

void Link::send(LinkMessage::Kind kind, std::string_view body) {
  output_.append(to_link_body(LinkHeader{.kind = std::to_underlying(kind), .size = body.size() & largest_body}));
  output_.append(body);
  flush();
}

void Link::flush() noexcept {
  while (!output_.empty()) {
    const ssize_t count = ::send(fd(), output_.view().data(), output_.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      output_.consume(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      return;
    } else if (errno != EINTR) {
      break;
    }
  }
  output_.reset();
}

std::optional<LinkMessage> Link::receive() {
  for (;;) {
    const auto header = from_link_body<LinkHeader>(input_.view());
    if (input_.size() >= sizeof header + header.size) {
      LinkMessage message{.kind = static_cast<LinkMessage::Kind>(header.kind),
                          .body = std::string(input_.view().substr(sizeof header, header.size))};
      input_.consume(sizeof header + header.size);
      return message;
    }
    const std::span<char> room = input_.reserve(link_read_size);
    const ssize_t count = recv(fd(), room.data(), room.size(), 0);
    if (count > 0) {
      input_.commit(static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      ended_ = count == 0 || errno != EAGAIN;
      return std::nullopt;
    }
  }
}

}  // namespace dunlin::detail

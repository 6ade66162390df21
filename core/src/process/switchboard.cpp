#include "process/switchboard.hpp"

namespace dunlin::detail {
namespace {

/// For each worker. One that is stopped must neither hold up the others nor fill the supervisor's memory.
constexpr std::size_t largest_backlog = std::size_t{16} << 20;

}  // namespace

void Switchboard::add_to(std::vector<pollfd>& polled) const {
  for (const Line& line : lines_) {
    const auto events = static_cast<short>(line.link.has_unsent() ? POLLIN | POLLOUT : POLLIN);
    polled.push_back({.fd = line.link.fd(), .events = events, .revents = 0});
  }
}

void Switchboard::attend() {
  for (Line& line : lines_) {
    line.link.flush();
    if (!line.link.has_unsent() && std::exchange(line.has_gap, false)) line.link.send(LinkMessage::Kind::gap);
    // A publisher waits for its echo. So this ends, provided that no echo is sent meanwhile.
    std::vector<std::string> bodies;
    while (std::optional<LinkMessage> message = line.link.receive()) bodies.push_back(std::move(message->body));
    line.is_listening |= !bodies.empty();
    for (const std::string& body : bodies) forward(line, body);
  }
  lines_.remove_if([](const Line& line) { return line.link.ended(); });
}

// Once a worker has missed a message, it gets no others' until its backlog has gone, so that it has one gap and not
// many.
void Switchboard::forward(const Line& from, std::string_view body) {
  for (Line& to : lines_) {
    if (&to == &from) {
      if (std::exchange(to.has_gap, false)) to.link.send(LinkMessage::Kind::gap);
      to.link.send(LinkMessage::Kind::echo, body);
    } else if (to.is_listening) {
      to.has_gap |= to.link.unsent() > largest_backlog;
      if (!to.has_gap) to.link.send(LinkMessage::Kind::broadcast, body);
    }
  }
}

}  // namespace dunlin::detail

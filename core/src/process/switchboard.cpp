#include "process/switchboard.hpp"

#include <array>

#include "process/overlap.hpp"

namespace dunlin::detail {
namespace {

constexpr std::size_t backlog_that_pauses = std::size_t{1} << 20;
constexpr std::size_t largest_backlog = std::size_t{16} << 20;
constexpr Duration longest_pause_without_progress = 1s;

using BroadcastHead = std::array<std::size_t, 3>;

}  // namespace

std::string Broadcast::to_body() const {
  return to_link_body(BroadcastHead{name.size(), namesakes, is_news}).append(name).append(message);
}

Broadcast Broadcast::from_body(std::string_view body) noexcept {
  const auto [name_size, count, news] = from_link_body<BroadcastHead>(body);
  body.remove_prefix(sizeof(BroadcastHead));
  return {
      .name = body.substr(0, name_size), .namesakes = count, .is_news = news != 0, .message = body.substr(name_size)};
}

void Switchboard::Line::tell_of_gaps() {
  for (const std::string& name : std::exchange(gaps, {})) link.send(LinkMessage::Kind::gap, Broadcast{name}.to_body());
}

TimePoint Switchboard::paused_until() const noexcept {
  TimePoint until = TimePoint::min();
  for (const Line& line : lines_) {
    if (line.link.unsent() > backlog_that_pauses)
      until = std::max(until, line.last_progress + longest_pause_without_progress);
  }
  return until;
}

TimePoint Switchboard::add_to(std::vector<pollfd>& polled) const {
  const TimePoint until = paused_until();
  const bool is_paused = until > now();
  for (const Line& line : lines_) {
    const auto events = static_cast<short>((is_paused ? 0 : POLLIN) | (line.link.has_unsent() ? POLLOUT : 0));
    if (events != 0) polled.push_back({.fd = line.link.fd(), .events = events, .revents = 0});
  }
  return is_paused ? until : never;
}

void Switchboard::attend() {
  for (Line& line : lines_) {
    const std::size_t before = line.link.unsent();
    line.link.flush();
    if (before == 0 || line.link.unsent() < before) line.last_progress = now();
    if (!line.link.has_unsent()) line.tell_of_gaps();
  }
  if (paused_until() > now()) return;
  for (Line& line : lines_) {
    // A worker sends only so much before it waits for an echo. So this ends, provided that none is sent meanwhile.
    std::vector<std::string> bodies;
    while (std::optional<LinkMessage> message = line.link.receive()) bodies.push_back(std::move(message->body));
    line.is_listening |= !bodies.empty();
    for (const std::string& body : bodies) forward(line, body);
  }
  lines_.remove_if([](const Line& line) { return line.link.ended(); });
}

void Switchboard::tell_all_of_gap() {
  for (Line& line : lines_) {
    if (line.is_listening) line.gaps.emplace(Broadcast::everyone);
    if (!line.link.has_unsent()) line.tell_of_gaps();
  }
}

// A name that has lost a message gets no other until the backlog has gone, so that it has one gap and not many.
void Switchboard::forward(const Line& from, std::string_view body) {
  const Broadcast broadcast = Broadcast::from_body(body);
  const std::string_view name = broadcast.name;
  if (broadcast.is_news) Overlap::get().note_publication();
  for (Line& to : lines_) {
    if (&to == &from) {
      to.tell_of_gaps();
      to.link.send(LinkMessage::Kind::echo, body);
    } else if (to.link.unsent() > largest_backlog || to.gaps.contains(name)) {
      to.gaps.emplace(name);
    } else if (to.is_listening) {
      to.link.send(LinkMessage::Kind::broadcast, body);
    }
  }
}

}  // namespace dunlin::detail

#include "process/inheritance.hpp"

#include <dunlin/detail/decimal.hpp>

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdlib>
#include <iomanip>
#include <map>
#include <sstream>

#include "process/overlap.hpp"

namespace dunlin::detail {
namespace {

constexpr int first_managers_socket = 3;

std::string variable_named(std::string_view name) {
  const char* value = std::getenv(std::string(name).c_str());  // NOLINT(concurrency-mt-unsafe): only setenv races
  return value != nullptr ? value : "";
}

template <class T>
T socket_option(int fd, int name) noexcept {
  T value{};
  socklen_t size = sizeof value;
  getsockopt(fd, SOL_SOCKET, name, &value, &size);
  return value;
}

bool is_stream_listener(int fd) noexcept {
  return socket_option<int>(fd, SO_ACCEPTCONN) != 0 && socket_option<int>(fd, SO_TYPE) == SOCK_STREAM;
}

UniqueFd adopt(int fd) noexcept {
  fcntl(fd, F_SETFD, FD_CLOEXEC);
  return UniqueFd(fd);
}

}  // namespace

UniqueFd duplicate(int fd) noexcept {
  return UniqueFd(fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

Inheritance& Inheritance::get() {
  static auto* const only = new Inheritance;  // threads may outlive static objects
  return *only;
}

Inheritance::Inheritance() {
  if (parse_decimal<pid_t>(variable_named("LISTEN_PID")) == getpid()) {
    const int count = parse_decimal<std::uint16_t>(variable_named("LISTEN_FDS")).value_or(0);
    for (int fd = first_managers_socket; fd < first_managers_socket + count; ++fd) {
      if (is_stream_listener(fd)) managers_sockets_.push_back(adopt(fd));
    }
  }
  read_handover(variable_named(variable));
}

// A later version of the program reads this, so the format stays as it is.
std::string Inheritance::describe(int link, std::span<const NamedListener> listeners) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << getpid() << ' ' << link;
  for (const auto& [name, slot, fd] : listeners) text << ' ' << fd.get() << ' ' << slot << ' ' << std::quoted(name);
  return text.str();
}

void Inheritance::read_handover(const std::string& text) {
  std::istringstream fields(text);
  fields.imbue(std::locale::classic());
  pid_t predecessor = 0;
  int fd = -1;
  // A successor's own children have the variable too, but not the descriptors.
  if (!(fields >> predecessor >> fd) || socket_option<ucred>(fd, SO_PEERCRED).pid != predecessor) return;
  predecessor_ = adopt(fd);
  Overlap::get().expect_link();
  std::size_t slot = 0;
  for (std::string name; fields >> fd >> slot >> std::quoted(name) &&
                         (is_stream_listener(fd) || socket_option<int>(fd, SO_TYPE) == SOCK_DGRAM);) {
    name.empty() ? managers_sockets_.push_back(adopt(fd)) : listeners_.push_back({name, slot, adopt(fd)});
  }
}

UniqueFd Inheritance::take(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(listeners_, name, &NamedListener::name);
  if (found == listeners_.end()) return UniqueFd();
  UniqueFd fd = std::move(found->fd);
  listeners_.erase(found);
  return fd;
}

bool Inheritance::has_any_for(std::size_t slot) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count(listeners_, slot, &NamedListener::slot) != 0;
}

std::vector<NamedListener> Inheritance::copies() {
  std::vector<NamedListener> all;
  all.reserve(managers_sockets_.size());
  for (const UniqueFd& fd : managers_sockets_) all.push_back({"", 0, duplicate(fd.get())});
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, slot, fd] : listeners_) all.push_back({name, slot, duplicate(fd.get())});
  return all;
}

void Inheritance::narrow_to(std::size_t slot) {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, std::vector<NamedListener>> by_name;
  for (NamedListener& each : std::exchange(listeners_, {})) {
    std::vector<NamedListener>& namesakes = by_name[each.name];
    namesakes.push_back(std::move(each));
  }
  for (auto& [name, namesakes] : by_name) {
    const auto own = std::ranges::find(namesakes, slot, &NamedListener::slot);
    listeners_.push_back(std::move(own != namesakes.end() ? *own : namesakes[slot % namesakes.size()]));
  }
}

void Inheritance::put(NamedListener listener) {
  close_listeners(listener.slot, listener.name);
  const std::scoped_lock lock(mutex_);
  listeners_.push_back(std::move(listener));
}

void Inheritance::close_listeners(std::size_t slot, std::string_view name) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(listeners_,
                [&](const NamedListener& each) { return each.slot == slot && (name.empty() || each.name == name); });
}

void Inheritance::close_listeners() {
  const std::scoped_lock lock(mutex_);
  listeners_.clear();
}

bool Inheritance::tell_predecessor() {
  const std::scoped_lock lock(mutex_);
  if (!predecessor_) return false;
  const pid_t own = getpid();
  const bool is_told = send(predecessor_.get(), &own, sizeof own, MSG_NOSIGNAL) > 0;
  Overlap::get().add(std::exchange(predecessor_, UniqueFd()));
  return is_told;
}

void Inheritance::forget_predecessor() {
  const std::scoped_lock lock(mutex_);
  predecessor_ = UniqueFd();
  Overlap::get().forget();
}

}  // namespace dunlin::detail

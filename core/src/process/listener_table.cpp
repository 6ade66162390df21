#include "process/listener_table.hpp"

#include <dunlin/core/run.hpp>
#include <dunlin/detail/simulated.hpp>

#include <sys/stat.h>

#include <set>

#include "core/internal/log.hpp"
#include "process/service.hpp"
#include "process/worker.hpp"

namespace dunlin::detail {
namespace {

ino_t inode_of(const UniqueFd& socket) noexcept {
  struct stat status{};
  fstat(socket.get(), &status);
  return status.st_ino;
}

}  // namespace

ListenerTable& ListenerTable::get() {
  static auto* const only = new ListenerTable;  // threads may outlive static objects
  return *only;
}

bool ListenerTable::any(FunctionRef<bool(const ListenerRecord&)> holds) const {
  const ListenerRecord* record = records_.front();
  while (record != nullptr && !holds(*record)) record = records_.after(*record);
  return record != nullptr;
}

std::vector<NamedListener> ListenerTable::copies() {
  std::vector<NamedListener> all = Inheritance::get().copies();
  const std::scoped_lock lock(mutex_);
  for (const ListenerRecord* record = records_.front(); record != nullptr; record = records_.after(*record)) {
    if (record->fd_ >= 0) all.push_back({record->name_, 0, duplicate(record->fd_)});
  }
  return all;
}

bool ListenerTable::is_of_a_server() {
  const std::scoped_lock lock(mutex_);
  return has_had_any_ || is_process_ready() || Inheritance::get().has_any_for(process_index());
}

ListenerRecord::ListenerRecord(const std::string& address, bool is_udp) : is_udp_(is_udp) {
  never_wait_for_stderr();
  ListenerTable& table = ListenerTable::get();
  const std::scoped_lock lock(table.mutex_);
  std::set<std::uint16_t> taken;
  for (const ListenerRecord* other = table.records_.front(); other != nullptr; other = table.records_.after(*other)) {
    if (std::string_view(other->name_).substr(other->name_.find(' ') + 1) == address) taken.insert(other->rank_);
  }
  while (taken.contains(rank_)) ++rank_;
  name_ = fmt::format("{} {}", rank_, address);
  table.records_.push_back(*this);
  table.has_had_any_ = true;
}

UniqueFd ListenerRecord::inherit(FunctionRef<bool(int fd)> fits) {
  ListenerTable& table = ListenerTable::get();
  const std::scoped_lock lock(table.mutex_);
  UniqueFd fd = Inheritance::get().take(name_);
  is_inherited_ = static_cast<bool>(fd);
  for (const UniqueFd& given : Inheritance::get().managers_sockets()) {
    const auto has_it = [&](const ListenerRecord& other) { return other.managers_socket_ == given.get(); };
    if (fd ? inode_of(fd) != inode_of(given) : table.any(has_it) || !fits(given.get())) continue;
    managers_socket_ = given.get();
    return duplicate(managers_socket_);
  }
  return fd;
}

Result<> ListenerRecord::reserve_port(sockaddr_storage& address, socklen_t size, bool reuse_port) const {
  const PortRequest request{
      .address = address, .size = size, .ordinal = rank_, .reuse_port = reuse_port, .is_udp = is_udp_};
  const auto grant = from_link_body<PortGrant>(
      DUNLIN_TRY(WorkerProcess::current()->ask(LinkMessage::Kind::reserve_port, to_link_body(request) + name_)));
  if (grant.error != 0) return fail(system_error(grant.error));
  address = grant.address;
  return {};
}

void ListenerRecord::open(int fd) {
  const std::scoped_lock lock(ListenerTable::get().mutex_);
  fd_ = fd;
  if (WorkerProcess* worker = WorkerProcess::current()) worker->tell(LinkMessage::Kind::listening, name_, fd);
}

void ListenerRecord::begin_accepting() {
  ListenerTable& table = ListenerTable::get();
  std::unique_lock lock(table.mutex_);
  is_accepting_ = true;
  const bool all_accept = !table.any([](const ListenerRecord& each) { return !each.is_accepting_ && !each.is_udp_; });
  const bool is_ready = all_accept && linked() && !Inheritance::get().has_any_for(process_index());
  lock.unlock();
  if (is_ready && !is_simulated()) announce_ready();
}

bool ListenerRecord::is_last_user() const noexcept {
  // Until this process is ready, its predecessor may yet carry on.
  return managers_socket_ < 0 && !handover().done() && (!is_inherited_ || is_process_ready());
}

void ListenerRecord::close() noexcept {
  ListenerTable& table = ListenerTable::get();
  const std::scoped_lock lock(table.mutex_);
  if (!linked()) return;
  table.records_.remove(*this);
  if (fd_ < 0) return;
  if (is_inherited_ && !is_process_ready()) {
    // The program may be failing, and its other listeners must not make it seem ready.
    Inheritance::get().put({name_, process_index(), duplicate(fd_)});
  } else if (WorkerProcess* worker = WorkerProcess::current()) {
    worker->tell(is_process_ending() ? LinkMessage::Kind::retiring : LinkMessage::Kind::not_listening, name_);
  }
}

}  // namespace dunlin::detail

#include "process/worker_line.hpp"

#include <dunlin/core/chan.hpp>
#include <dunlin/core/mutex.hpp>

#include <dlfcn.h>

#include <map>
#include <thread>

#include "core/internal/workers.hpp"
#include "process/link.hpp"
#include "process/service.hpp"

namespace dunlin::detail {
namespace {

/// It exists before the fork too, since a listener may.
class ListenerBook {
 public:
  static ListenerBook& get() {
    static auto* const only = new ListenerBook();  // static listeners may outlive any other static object
    return *only;
  }

  void add(const std::string& name, std::weak_ptr<WorkerListener> listener) {
    const std::scoped_lock lock(mutex_);
    listeners_.emplace(name, std::move(listener));
  }

  void tidy(const std::string& name) noexcept {
    const std::scoped_lock lock(mutex_);
    for (auto [each, end] = listeners_.equal_range(name); each != end;) {
      each = each->second.expired() ? listeners_.erase(each) : std::next(each);
    }
  }

  /// With no name, all of them.
  std::vector<std::shared_ptr<WorkerListener>> find(std::optional<std::string_view> name = {}) {
    std::vector<std::shared_ptr<WorkerListener>> found;  // before the lock, which a listener's destructor takes
    const std::scoped_lock lock(mutex_);
    auto [each, end] = name ? listeners_.equal_range(*name) : std::pair(listeners_.begin(), listeners_.end());
    for (; each != end; ++each) {
      if (std::shared_ptr<WorkerListener> listener = each->second.lock()) found.push_back(std::move(listener));
    }
    return found;
  }

  std::string number(const std::string& site) {
    const std::scoped_lock lock(mutex_);
    return fmt::format("{}#{}", site, ++made_at_[site]);
  }

 private:
  Mutex mutex_;  // for the rest
  std::multimap<std::string, std::weak_ptr<WorkerListener>, std::less<>> listeners_;
  std::map<std::string, std::size_t> made_at_;
};

/// A message's body is the size of a name, the name, and the listener's message.
class WorkerLine {
 public:
  explicit WorkerLine(UniqueFd fd) noexcept : link_(std::move(fd)) {}

  [[nodiscard]] bool is_open() const noexcept { return is_open_; }

  void start() {
    started_.call([this] {
      reader_ = std::thread(&WorkerLine::read_until_closed, this);
      std::ignore = broadcast(Context(), {}, {});  // which tells the supervisor that this worker is listening
    });
  }

  Result<> broadcast(const Context& ctx, std::string_view name, std::string_view message) {
    DUNLIN_TRY(ctx.check());
    const std::string body = to_link_body(name.size()).append(name).append(message);
    const Chan<bool> echoed(1);
    {
      const std::scoped_lock turn(send_mutex_);
      {
        const std::scoped_lock lock(mutex_);
        if (!is_open_) return fail(Errc::closed, "the parent process has gone");
        awaiting_echo_.push_back(echoed);
      }
      link_.send(LinkMessage::Kind::broadcast, body);
    }
    DUNLIN_TRY(echoed.recv(ctx));
    return {};
  }

  void close() noexcept {
    is_leaving_ = true;
    shutdown(link_.fd(), SHUT_RDWR);
    if (reader_.joinable()) reader_.join();
  }

 private:
  void read_until_closed() {
    pthread_setname_np(pthread_self(), "dunlin-hub");
    for (std::optional<LinkMessage> message; !is_leaving_ && (message = link_.receive());) deliver(*message);
    {
      const std::scoped_lock lock(mutex_);
      is_open_ = false;
      for (const Chan<bool>& each : std::exchange(awaiting_echo_, {})) each.close();
    }
    if (!is_leaving_) deliver({.kind = LinkMessage::Kind::gap, .body = {}});
  }

  void deliver(const LinkMessage& message) {
    if (message.kind == LinkMessage::Kind::gap) {
      for (const auto& listener : ListenerBook::get().find()) listener->on_gap();
      return;
    }
    const std::string_view rest = std::string_view(message.body).substr(sizeof(std::size_t));
    const std::string_view name = rest.substr(0, from_link_body<std::size_t>(message.body));
    for (const auto& listener : ListenerBook::get().find(name)) listener->on_message(rest.substr(name.size()));
    if (message.kind != LinkMessage::Kind::echo) return;
    const std::scoped_lock lock(mutex_);
    awaiting_echo_.front().send(true);
    awaiting_echo_.pop_front();
  }

  Link link_;
  Once started_;
  std::thread reader_;
  Mutex send_mutex_;  // taken before mutex_
  Mutex mutex_;
  std::deque<Chan<bool>> awaiting_echo_;  // mutex_
  std::atomic<bool> is_open_ = true;      // written under mutex_
  std::atomic<bool> is_leaving_ = false;
};

constinit WorkerLine* worker_line = nullptr;  // written before the process has a runtime

}  // namespace

void open_worker_line(UniqueFd line) {
  worker_line = new WorkerLine(std::move(line));
  const std::vector<std::shared_ptr<WorkerListener>> inherited = ListenerBook::get().find();
  for (const auto& listener : inherited) listener->on_fork();
  if (!inherited.empty()) worker_line->start();
}

void close_worker_line() noexcept {
  worker_line->close();
}

bool may_have_workers() noexcept {
  return worker_line != nullptr || !is_process_ready();
}

std::optional<std::string> name_among_workers(const void* object, std::source_location site) {
  Dl_info module{};
  if (worker_line != nullptr && dladdr(object, &module) != 0) {
    return fmt::format("{}+{}", module.dli_fname,
                       static_cast<const char*>(object) - static_cast<const char*>(module.dli_fbase));
  }
  if (is_process_ready()) return std::nullopt;
  return ListenerBook::get().number(fmt::format("{}:{}:{}", site.file_name(), site.line(), site.column()));
}

void listen_to_workers(const std::string& name, std::weak_ptr<WorkerListener> listener) {
  ListenerBook::get().add(name, std::move(listener));
  if (worker_line != nullptr) worker_line->start();
}

void stop_listening_to_workers(const std::string& name) noexcept {
  ListenerBook::get().tidy(name);
}

bool can_reach_workers() noexcept {
  return worker_line != nullptr && worker_line->is_open();
}

Result<> broadcast_to_workers(const Context& ctx, std::string_view name, std::string_view message) {
  return worker_line->broadcast(ctx, name, message);
}

}  // namespace dunlin::detail

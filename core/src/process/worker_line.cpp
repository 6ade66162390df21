#include "process/worker_line.hpp"

#include <dunlin/core/chan.hpp>
#include <dunlin/core/mutex.hpp>
#include <dunlin/detail/backtrace.hpp>

#include <dlfcn.h>

#include <map>
#include <thread>

#include "core/internal/log.hpp"
#include "core/internal/workers.hpp"
#include "process/overlap.hpp"
#include "process/service.hpp"
#include "process/switchboard.hpp"
#include "sync/once_in_a_process.hpp"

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
    const auto lock = lock_for_one_time_work(mutex_);
    listeners_.emplace(name, std::move(listener));
  }

  void tidy(const std::string& name) noexcept {
    const std::scoped_lock lock(mutex_);
    for (auto [each, end] = listeners_.equal_range(name); each != end;) {
      each = each->second.expired() ? listeners_.erase(each) : std::next(each);
    }
  }

  std::vector<std::shared_ptr<WorkerListener>> find(std::string_view name) { return find_from(name, true); }
  std::vector<std::shared_ptr<WorkerListener>> find_by_prefix(std::string_view prefix) {
    return find_from(prefix, false);
  }

  std::string number(const std::string& site) {
    const std::scoped_lock lock(mutex_);
    return fmt::format("{}#{}", site, ++made_at_[site]);
  }

  /// How many names have been numbered at the same site as `name`.
  std::size_t count_namesakes(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    const auto found = made_at_.find(name.substr(0, name.rfind('#')));
    return found != made_at_.end() ? found->second : 0;
  }

 private:
  std::vector<std::shared_ptr<WorkerListener>> find_from(std::string_view name, bool is_whole) {
    std::vector<std::shared_ptr<WorkerListener>> found;  // before the lock, which a listener's destructor takes
    const std::scoped_lock lock(mutex_);
    for (auto each = listeners_.lower_bound(name); each != listeners_.end(); ++each) {
      if (is_whole ? each->first != name : !each->first.starts_with(name)) break;
      if (std::shared_ptr<WorkerListener> listener = each->second.lock()) found.push_back(std::move(listener));
    }
    return found;
  }

  Mutex mutex_;  // for the rest
  std::multimap<std::string, std::weak_ptr<WorkerListener>, std::less<>> listeners_;
  std::map<std::string, std::size_t, std::less<>> made_at_;
};

class WorkerLine {
 public:
  explicit WorkerLine(UniqueFd fd) noexcept : link_(std::move(fd)) {}

  [[nodiscard]] bool is_open() const noexcept { return is_open_; }

  void start() {
    started_.call([this] {
      reader_ = std::thread(&WorkerLine::read_until_closed, this);
      std::ignore = broadcast(Context(), {}, {},
                              Broadcasting::housekeeping);  // which tells the supervisor that this worker is listening
    });
  }

  Result<> broadcast(const Context& ctx, std::string_view name, std::string_view message, Broadcasting kind) {
    const std::string body =
        Broadcast{name, ListenerBook::get().count_namesakes(name), kind == Broadcasting::news, message}.to_body();
    const Sent sent{.weight = std::min(body.size(), most_unechoed)};
    DUNLIN_TRY(ctx.check());
    DUNLIN_TRY(room_.acquire(ctx, sent.weight));
    {
      const std::scoped_lock turn(send_mutex_);
      {
        const std::scoped_lock lock(mutex_);
        if (!is_open_) {
          room_.release(sent.weight);
          return fail(Errc::closed, "the parent process has gone");
        }
        awaiting_echo_.push_back(sent);
      }
      link_.send(LinkMessage::Kind::broadcast, body);
    }
    std::ignore = sent.echoed.recv(ctx);  // it has been published, whether or not the caller can wait
    return {};
  }

  void close() noexcept {
    is_leaving_ = true;
    shutdown(link_.fd(), SHUT_RDWR);
    if (reader_.joinable()) reader_.join();
  }

 private:
  static constexpr std::size_t most_unechoed = std::size_t{1} << 20;

  struct Sent {
    std::size_t weight;
    Chan<bool> echoed = {};
  };

  /// Needs mutex_.
  void settle_oldest() {
    room_.release(awaiting_echo_.front().weight);
    awaiting_echo_.front().echoed.close();
    awaiting_echo_.pop_front();
  }

  void read_until_closed() {
    pthread_setname_np(pthread_self(), "dunlin-hub");
    for (std::optional<LinkMessage> message; !is_leaving_ && (message = link_.receive());) deliver(*message);
    {
      const std::scoped_lock lock(mutex_);
      is_open_ = false;
      while (!awaiting_echo_.empty()) settle_oldest();
    }
    if (!is_leaving_) tell_all_of_gap();
  }

  void deliver(const LinkMessage& message) {
    const Broadcast got = Broadcast::from_body(message.body);
    if (got.name == Broadcast::everyone) return tell_all_of_gap();
    if (message.kind == LinkMessage::Kind::broadcast && got.namesakes != 0 &&
        (got.namesakes > 1 || ListenerBook::get().count_namesakes(got.name) != 1)) {
      return report_unmatched(got.name);
    }
    for (const auto& listener : ListenerBook::get().find(got.name)) {
      message.kind == LinkMessage::Kind::gap ? listener->on_gap() : listener->on_message(got.message);
    }
    if (message.kind != LinkMessage::Kind::echo) return;
    const std::scoped_lock lock(mutex_);
    settle_oldest();
  }

  /// It was for one of the listeners that the same calls have made; or, if there are none, that the same line has.
  void report_unmatched(std::string_view name) {
    const std::string_view site = name.substr(0, name.rfind('@'));
    if (is_process_ready() && mismatch_limit_.allow(1min))
      log("the workers cannot tell which of the hubs made at {} belong together; give them names", site);
    const char separator = ListenerBook::get().count_namesakes(name) != 0 ? '#' : '@';
    for (const auto& listener : ListenerBook::get().find_by_prefix(name.substr(0, name.rfind(separator) + 1)))
      listener->on_gap();
  }

  Link link_;
  Once started_;
  std::thread reader_;
  LogLimit mismatch_limit_;
  Semaphore room_{most_unechoed};
  Mutex send_mutex_;  // taken before mutex_
  Mutex mutex_;
  std::deque<Sent> awaiting_echo_;    // mutex_
  std::atomic<bool> is_open_ = true;  // written under mutex_
  std::atomic<bool> is_leaving_ = false;
};

constinit std::atomic<std::size_t> names_before_fork{0};
constinit std::size_t all_workers = 1;
constinit WorkerLine* worker_line = nullptr;  // written before the process has a runtime

}  // namespace

void open_worker_line(UniqueFd line, std::size_t workers) {
  all_workers = workers;
  worker_line = new WorkerLine(std::move(line));
  const std::vector<std::shared_ptr<WorkerListener>> inherited = ListenerBook::get().find_by_prefix("");
  for (const auto& listener : inherited) listener->on_fork();
  if (!inherited.empty()) worker_line->start();
}

void close_worker_line() noexcept {
  worker_line->close();
}

bool may_yet_fork() noexcept {
  return worker_line == nullptr && !is_process_ready() && !is_simulated();
}

std::optional<std::string> name_among_workers(const void* object, std::source_location site) {
  Dl_info module{};
  if (worker_line != nullptr && dladdr(object, &module) != 0) {
    return fmt::format("{}+{}", module.dli_fname,
                       static_cast<const char*>(object) - static_cast<const char*>(module.dli_fbase));
  }
  if (is_process_ready()) return std::nullopt;
  if (worker_line == nullptr) return fmt::format("before the fork, {}", ++names_before_fork);
  // The workers are forks, so the same calls have the same addresses.
  return ListenerBook::get().number(
      fmt::format("{}:{}:{}@{}", site.file_name(), site.line(), site.column(), Backtrace::here().hash()));
}

void tell_all_of_gap() {
  for (const auto& listener : ListenerBook::get().find_by_prefix("")) listener->on_gap();
}

void note_publication() {
  if (can_reach_workers() && Overlap::get().is_on_in_supervisor())
    std::ignore = worker_line->broadcast(Context(), {}, {}, Broadcasting::news);
  Overlap::get().note_publication();
}

void listen_to_workers(const std::string& name, std::weak_ptr<WorkerListener> listener) {
  ListenerBook::get().add(name, std::move(listener));
  if (worker_line != nullptr) worker_line->start();
}

void stop_listening_to_workers(const std::string& name) noexcept {
  ListenerBook::get().tidy(name);
}

std::size_t count_workers() noexcept {
  return can_reach_workers() ? all_workers : 1;
}

bool can_reach_workers() noexcept {
  return worker_line != nullptr && worker_line->is_open();
}

Result<> broadcast_to_workers(const Context& ctx, std::string_view name, std::string_view message, Broadcasting kind) {
  return worker_line->broadcast(ctx, name, message, kind);
}

}  // namespace dunlin::detail

// `getaddrinfo` blocks its thread for as long as the name server takes, and cannot be stopped. So callers that want the
// same name at the same time share one call, and all calls together get only a share of the extra Ms.
//
// No goroutine owns a look-up, since it would outlive callers that give up. They take turns at seeing it through.
#include "dns/look_up.hpp"

#include <dunlin/core/blocking.hpp>
#include <dunlin/core/mutex.hpp>
#include <dunlin/net/resolve.hpp>

#include <netdb.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "address/socket_address.hpp"
#include "core/internal/kernel.hpp"

namespace dunlin {
namespace net::detail {
namespace {

using Addresses = std::vector<net::Address>;

class ResolverCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "getaddrinfo"; }
  [[nodiscard]] std::string message(int code) const override { return gai_strerror(code); }
};

Result<Addresses> ask_libc(const std::string& host) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  const int status = kernel.getaddrinfo(host.c_str(), nullptr, &wanted, &first);
  if (status == EAI_SYSTEM) return fail(system_error(errno));
  if (status != 0) return fail(std::error_code(status, net::resolver_category()));

  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, kernel.freeaddrinfo);
  Addresses addresses;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    SocketAddress raw;
    raw.size = each->ai_addrlen;
    std::memcpy(raw.get(), each->ai_addr, raw.size);
    if (std::ranges::count(addresses, raw.to_address()) == 0) addresses.push_back(raw.to_address());
  }
  return addresses;
}

/// One call of `getaddrinfo`. Its callers and its extra M share it.
class LookUp : public std::enable_shared_from_this<LookUp> {
 public:
  /// A runtime's share of its threads, and a name.
  using Key = std::pair<std::shared_ptr<Semaphore>, std::string>;

  explicit LookUp(Key key) : key_(std::move(key)) {}
  LookUp(const LookUp&) = delete;
  LookUp& operator=(const LookUp&) = delete;
  ~LookUp() { leave_table(); }

  /// The one that is under way, or else a new one.
  static std::shared_ptr<LookUp> join(const Key& key) {
    const std::scoped_lock lock(table().mutex);
    LookUp*& entry = table().entries[key];
    std::shared_ptr<LookUp> joined = entry != nullptr ? entry->weak_from_this().lock() : nullptr;
    if (!joined) joined = std::make_shared<LookUp>(key);
    entry = joined.get();
    return joined;
  }

  Result<Addresses> await(const Context& ctx) {
    DUNLIN_TRY(see_to_start(ctx));
    std::unique_lock lock(mutex_);
    DUNLIN_TRY(answered_.wait(ctx, lock, [this] { return answer_.has_value(); }));
    return *answer_;
  }

 private:
  struct Table {
    Mutex mutex;
    std::map<Key, LookUp*> entries;  // mutex
  };

  static Table& table() {
    static auto* const shared = new Table;  // never destroyed: a call may outlast `main`
    return *shared;
  }

  /// A caller that gives up withdraws a call that is still queued, so the next caller makes it again.
  Result<> see_to_start(const Context& ctx) {
    DUNLIN_TRY(turn_.lock(ctx));
    const std::scoped_lock turn(std::adopt_lock, turn_);
    if (started_) return {};

    DUNLIN_TRY(key_.first->acquire(ctx));
    const auto release = [](Semaphore* share) { share->release(); };
    // Both last as long as the call does, which may be longer than this caller waits; and the unit goes first.
    struct Holdings {
      std::shared_ptr<LookUp> self;
      std::unique_ptr<Semaphore, decltype(release)> unit;
    };
    return blocking(ctx, [held = Holdings{shared_from_this(), {key_.first.get(), release}}] { held.self->run(); });
  }

  void run() {
    if (started_.exchange(true)) return;  // an abandoned call had not yet got this far when the next caller looked
    Result<Addresses> answer = ask_libc(key_.second);
    leave_table();  // nothing is cached: a later caller asks again
    const std::scoped_lock lock(mutex_);
    answer_ = std::move(answer);
    answered_.notify_all();
  }

  void leave_table() {
    const std::scoped_lock lock(table().mutex);
    const auto found = table().entries.find(key_);
    if (found != table().entries.end() && found->second == this) table().entries.erase(found);
  }

  const Key key_;
  Mutex turn_;  // at starting the call
  std::atomic<bool> started_{false};
  Mutex mutex_;
  Cond answered_;
  std::optional<Result<Addresses>> answer_;  // mutex_
};

}  // namespace

Result<Addresses> look_up(const Context& ctx, const std::string& host) {
  DUNLIN_TRY(ctx.check());
  std::shared_ptr<Semaphore> share = lookup_share();
  if (!share) return ask_libc(host);
  return LookUp::join({std::move(share), host})->await(ctx);
}

}  // namespace net::detail

const std::error_category& net::resolver_category() noexcept {
  static const detail::ResolverCategory category;
  return category;
}

}  // namespace dunlin

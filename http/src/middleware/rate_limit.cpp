// A bucket is one number: the time at which it will be full again. One that is full need not be remembered.
#include <dunlin/core/mutex.hpp>
#include <dunlin/core/random.hpp>
#include <dunlin/http/middleware.hpp>

#include <arpa/inet.h>

#include <cmath>
#include <mutex>
#include <stdexcept>
#include <unordered_map>

#include "core/internal/log.hpp"
#include "message/failure.hpp"

namespace dunlin::http::detail {
namespace {

/// One IPv6 customer has a whole /64.
std::string network_of(const http::Request& request) {
  std::string host = request.client_address().host();
  std::array<char, 16> ipv6{};
  return inet_pton(AF_INET6, host.c_str(), ipv6.data()) == 1 ? std::string(ipv6.data(), 8) : host;
}

class Buckets {
 public:
  explicit Buckets(const http::RateLimitOptions& options)
      : interval_(1 / options.per_second),
        refill_(interval_ * static_cast<double>(options.burst)),
        generation_size_(options.max_keys / shards_.size() + 1) {}

  /// Takes a token and returns zero, or says how many seconds it will be until there is one.
  double take(const std::string& key) {
    const std::size_t hash = std::hash<std::string>()(salt_ + key);
    Shard& shard = shards_[hash % shards_.size()];
    const std::scoped_lock lock(shard.mutex);
    const double moment = std::chrono::duration<double>(now() - origin_).count();
    double& full_at = find(shard, hash, moment);
    const double debt = std::max(full_at - moment, 0.0) + interval_;
    if (debt > refill_ + interval_ * 1e-6) return debt - refill_;
    full_at = moment + debt;
    return 0;
  }

 private:
  /// Two generations, so that forgetting needs no search. Keys are hashes, so that long ones cost no memory.
  struct alignas(64) Shard {
    Mutex mutex;
    std::unordered_map<std::size_t, double> young;  // mutex
    std::unordered_map<std::size_t, double> old;    // mutex
    double born = 0;                                // mutex
  };

  double& find(Shard& shard, std::size_t hash, double moment) const {
    if (const auto found = shard.young.find(hash); found != shard.young.end()) return found->second;
    const auto earlier = shard.old.extract(hash);
    if (shard.young.size() >= generation_size_ || moment - shard.born > refill_) {
      shard.old = std::exchange(shard.young, {});
      shard.born = moment;
    }
    return shard.young[hash] = earlier ? earlier.mapped() : 0;
  }

  std::array<Shard, 64> shards_;
  const std::string salt_ = std::to_string(random_seed());
  const TimePoint origin_ = now();
  const double interval_;
  const double refill_;
  const std::size_t generation_size_;
};

class Limiter {
 public:
  explicit Limiter(http::RateLimitOptions options) : own_(options), options_(std::move(options)) {}

  /// As `Buckets::take`.
  double take(const http::Request& request) {
    const std::string key = options_.key(request);
    if (!options_.shared || !may_ask()) return own_.take(key);
    // Not the request's context, or a client could switch the shared limit off by hanging up.
    const Context limit = Context().with_timeout(shared_timeout);
    const Result<Duration> wait = options_.shared(limit, key, options_.per_second, options_.burst);
    if (wait && next_try_.load() != at_once) next_try_ = at_once;
    if (wait) return std::chrono::duration<double>(*wait).count();
    if (next_try_.exchange(now() + shared_pause) == at_once) {
      log("rate_limit cannot reach its shared buckets, and uses this process's own: {}", wait.error());
    }
    return own_.take(key);
  }

 private:
  static constexpr Duration shared_timeout = 250ms;
  static constexpr Duration shared_pause = 1s;
  static constexpr TimePoint at_once = TimePoint::min();

  /// After a failure, one request in each pause tries again.
  bool may_ask() noexcept {
    TimePoint due = next_try_;
    return due == at_once || (due <= now() && next_try_.compare_exchange_strong(due, now() + shared_pause));
  }

  Buckets own_;
  const http::RateLimitOptions options_;
  std::atomic<TimePoint> next_try_ = at_once;
};

}  // namespace
}  // namespace dunlin::http::detail

namespace dunlin::http {

MiddlewareFunction rate_limit(RateLimitOptions options) {
  if (!(options.per_second > 0) || std::isinf(options.per_second) || options.burst == 0) {
    throw std::invalid_argument("http::rate_limit's per_second and burst must be finite and above zero");
  }
  if (!options.key) options.key = detail::network_of;
  return [limiter = std::make_shared<detail::Limiter>(std::move(options))](Request& request, Next next) {
    const double wait = limiter->take(request);
    if (wait == 0) return next(request);
    Response refusal = detail::status_response(429);
    refusal.headers.add("Retry-After", fmt::format("{:.0f}", std::ceil(wait)));
    return refusal;
  };
}

}  // namespace dunlin::http

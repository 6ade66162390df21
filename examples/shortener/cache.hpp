// Where codes lead, so that most redirects need no query.
#pragma once

#include <unordered_map>

#include "store.hpp"

namespace shortener {

/// Any goroutine may use it.
class Cache {
 public:
  /// Counts the calls of `forget`.
  using Version = std::uint64_t;

  [[nodiscard]] std::pair<std::optional<Target>, Version> find(const std::string& code) {
    const std::shared_lock lock(mutex_);
    const auto found = entries_.find(code);
    const bool is_fresh = found != entries_.end() && now() < found->second.expires;
    return {is_fresh ? std::optional(found->second.target) : std::nullopt, version_};
  }

  /// `version` is from before the query. If a link has been deleted since, it may be this one.
  void remember(const std::string& code, Target target, Version version) {
    const std::scoped_lock lock(mutex_);
    if (version != version_) return;
    if (entries_.size() >= capacity) entries_.clear();
    entries_.insert_or_assign(code, Entry{.target = std::move(target), .expires = now() + lifetime});
  }

  void forget(const std::string& code) {
    const std::scoped_lock lock(mutex_);
    entries_.erase(code);
    ++version_;
  }

 private:
  static constexpr std::size_t capacity = 50'000;
  static constexpr Duration lifetime = 1min;  // another instance may delete a link

  struct Entry {
    Target target;
    TimePoint expires;
  };

  RWMutex mutex_;
  std::unordered_map<std::string, Entry> entries_;  // mutex_
  Version version_ = 0;                             // mutex_
};

}  // namespace shortener

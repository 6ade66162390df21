// The statements that one connection has prepared.
//
// It is emptied all at once, when it is full or when one statement no longer fits the schema. That takes a DEALLOCATE,
// which has to wait until no transaction is open. Until then, statements are not kept.
#pragma once

#include <libpq-fe.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace dunlin::postgres::detail {

struct KeptStatement {
  std::string name;
  bool is_prepared = false;
  std::vector<Oid> parameter_types;  // as the server inferred them
  std::chrono::steady_clock::time_point prepared_at;
};

/// When a connection of this process last ran a statement that may have changed the type of a column.
inline std::atomic<std::chrono::steady_clock::time_point> last_schema_change;

class StatementCache {
 public:
  explicit StatementCache(std::size_t capacity = 0) noexcept : capacity_(capacity) {}

  /// Adds an entry if there is none. Null if the statement cannot be kept now.
  KeptStatement* find(const std::string& key) {
    if (is_stale || is_suspended) return nullptr;
    if (const auto found = kept_.find(key); found != kept_.end()) return &found->second;
    if (kept_.size() < capacity_) return &kept_[key];
    has_overflowed_ = capacity_ != 0;
    return nullptr;
  }

  std::string new_name() { return "dunlin_" + std::to_string(++last_number_); }

  /// The server keeps the statement until the cache is emptied.
  void retire(KeptStatement& statement) noexcept {
    statement.is_prepared = false;
    has_overflowed_ |= ++retired_ > capacity_;
  }

  [[nodiscard]] bool needs_emptying() const noexcept { return is_stale || has_overflowed_; }

  void clear() noexcept {
    kept_.clear();
    retired_ = 0;
    is_stale = has_overflowed_ = false;
  }

  bool is_stale = false;
  /// Set while a stale statement would fail a transaction that cannot be run again.
  bool is_suspended = false;

 private:
  std::size_t capacity_;
  std::unordered_map<std::string, KeptStatement> kept_;
  std::uint64_t last_number_ = 0;
  std::size_t retired_ = 0;
  bool has_overflowed_ = false;
};

}  // namespace dunlin::postgres::detail

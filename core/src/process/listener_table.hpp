#pragma once

#include <mutex>
#include <vector>

#include "core/internal/listener_record.hpp"
#include "process/inheritance.hpp"

namespace dunlin::detail {

/// The process's open listeners.
class ListenerTable {
 public:
  static ListenerTable& get();

  /// Duplicates of all that a successor is to have.
  std::vector<NamedListener> copies();
  /// Whether the process listens, has listened, or is about to.
  [[nodiscard]] bool is_of_a_server();

 private:
  friend class ListenerRecord;

  [[nodiscard]] bool any(FunctionRef<bool(const ListenerRecord&)> holds) const;

  std::mutex mutex_;
  List<ListenerRecord> records_;  // mutex_
  bool has_had_any_ = false;      // mutex_
};

}  // namespace dunlin::detail

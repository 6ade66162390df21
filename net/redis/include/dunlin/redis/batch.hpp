/// @file
/// `Batch`: several commands that are sent together.
#pragma once

#include <dunlin/redis/detail/request.hpp>

namespace dunlin::redis {

/// A list of commands, for `Client::pipeline` and `Client::transaction`.
class Batch {
 public:
  /// Adds a command, whose arguments are as for `Reads::command`. It copies them, and does not wait.
  template <class... Arguments>
  Batch& add(std::string_view name, const Arguments&... arguments) {
    starts_.push_back(request_.size());
    detail::append_command(request_, name, arguments...);
    return *this;
  }

  /// Returns the number of commands.
  [[nodiscard]] std::size_t size() const noexcept { return starts_.size(); }

 private:
  friend class Client;

  std::string request_;
  std::vector<std::size_t> starts_;  // of each command
};

/// The reply to each command of a Batch. If a command is refused, the others still run, and the error carries every
/// reply: `error.find_detail<redis::Replies>()`.
using Replies = std::vector<Value>;

}  // namespace dunlin::redis

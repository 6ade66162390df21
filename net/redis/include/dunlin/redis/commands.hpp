/// @file
/// Typed forms of the common commands, and `command` for all the others.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/redis/detail/request.hpp>

#include <map>

namespace dunlin::redis {

/// The commands that change nothing, and `command`. Each is named after its Redis command, and waits for the reply. A
/// type `T` is any that `Value::as` makes. Client says what happens when a context is cancelled.
class Reads {
 public:
  /// Sends any command, and returns its reply as a `T`: `command<std::int64_t>(ctx, "STRLEN", key)`.
  ///
  /// An argument is text, bytes or a number. A pair or a container gives an argument for each of its elements. A
  /// command that would change a shared connection, such as `MULTI`, `SELECT` or `SUBSCRIBE`, fails with
  /// `std::errc::invalid_argument`.
  template <class T = Value, class... Arguments>
  [[nodiscard]] Result<T> command(const Context& ctx, std::string_view name, const Arguments&... arguments) const {
    Value reply = DUNLIN_TRY(send(ctx, detail::encode(name, arguments...)));
    return std::move(reply).as<T>();
  }

  /// Checks that the server answers.
  [[nodiscard]] Result<> ping(const Context& ctx) const { return command<void>(ctx, "PING"); }

  /// Returns the value of `key`, or nothing if there is no such key.
  template <class T = std::string>
  [[nodiscard]] Result<std::optional<T>> get(const Context& ctx, std::string_view key) const {
    return command<std::optional<T>>(ctx, "GET", key);
  }

  /// Returns what `get` would for each key.
  template <class T = std::string>
  [[nodiscard]] Result<std::vector<std::optional<T>>> mget(const Context& ctx,
                                                           const std::vector<std::string>& keys) const {
    if (keys.empty()) return {};
    return command<std::vector<std::optional<T>>>(ctx, "MGET", keys);
  }

  /// Returns true if `key` exists.
  [[nodiscard]] Result<bool> exists(const Context& ctx, std::string_view key) const {
    return command<bool>(ctx, "EXISTS", key);
  }

  /// Returns the time until `key` expires: `Duration::max()` if it never does, or nothing if there is no such key.
  [[nodiscard]] Result<std::optional<Duration>> ttl(const Context& ctx, std::string_view key) const;

  /// Returns one field of a hash, or nothing if there is no such field.
  template <class T = std::string>
  [[nodiscard]] Result<std::optional<T>> hget(const Context& ctx, std::string_view key, std::string_view field) const {
    return command<std::optional<T>>(ctx, "HGET", key, field);
  }

  /// Returns all the fields of a hash.
  template <class T = std::string>
  [[nodiscard]] Result<std::map<std::string, T>> hgetall(const Context& ctx, std::string_view key) const {
    return command<std::map<std::string, T>>(ctx, "HGETALL", key);
  }

  /// Returns a list's elements from `first` to `last`, both included. A negative index counts from the end.
  template <class T = std::string>
  [[nodiscard]] Result<std::vector<T>> lrange(const Context& ctx, std::string_view key, std::int64_t first = 0,
                                              std::int64_t last = -1) const {
    return command<std::vector<T>>(ctx, "LRANGE", key, first, last);
  }

  /// Returns the members of a set, in no particular order.
  template <class T = std::string>
  [[nodiscard]] Result<std::vector<T>> smembers(const Context& ctx, std::string_view key) const {
    return command<std::vector<T>>(ctx, "SMEMBERS", key);
  }

  /// Returns true if a set has `member`.
  template <class Member>
  [[nodiscard]] Result<bool> sismember(const Context& ctx, std::string_view key, const Member& member) const {
    return command<bool>(ctx, "SISMEMBER", key, member);
  }

  /// Returns the score of a sorted set's `member`, or nothing if the set does not have it.
  template <class Member>
  [[nodiscard]] Result<std::optional<double>> zscore(const Context& ctx, std::string_view key,
                                                     const Member& member) const {
    return command<std::optional<double>>(ctx, "ZSCORE", key, member);
  }

  /// Returns a sorted set's members with their scores, the lowest first. `first` and `last` are as for `lrange`.
  template <class T = std::string>
  [[nodiscard]] Result<std::vector<std::pair<T, double>>> zrange(const Context& ctx, std::string_view key,
                                                                 std::int64_t first = 0, std::int64_t last = -1) const {
    return command<std::vector<std::pair<T, double>>>(ctx, "ZRANGE", key, first, last, "WITHSCORES");
  }

 protected:
  /// @cond
  Reads() = default;
  Reads(const Reads&) = default;
  Reads& operator=(const Reads&) = default;
  ~Reads() = default;

  [[nodiscard]] virtual Result<Value> send(const Context& ctx, std::string_view request) const = 0;
  /// @endcond
};

/// Options for `Commands::set`.
struct SetOptions {
  /// The key expires after this time. By default it never expires, even if it was going to.
  Duration ttl = Duration::max();
  /// Sets the key only if it does not exist.
  bool only_if_new = false;
};

/// The common commands that change something, as well as Reads. Wherever a function takes several values, you may pass
/// a container of them, which must not be empty.
class Commands : public Reads {
 public:
  /// Sets `key` to `value`, which is text, bytes or a number. Returns false if `only_if_new` kept it from doing so.
  template <class T>
    requires detail::Text<T> || detail::Binary<T> || std::is_arithmetic_v<T>
  [[nodiscard]] Result<bool> set(const Context& ctx, std::string_view key, const T& value,
                                 const SetOptions& options = {}) const {
    return command<bool>(ctx, "SET", key, value, words_of(options));
  }

  /// Deletes keys, and returns how many of them existed.
  template <class... Keys>
  [[nodiscard]] Result<std::int64_t> del(const Context& ctx, const Keys&... keys) const {
    return command<std::int64_t>(ctx, "DEL", keys...);
  }

  /// Deletes the keys in a list, such as `{"a", "b"}`.
  [[nodiscard]] Result<std::int64_t> del(const Context& ctx, std::initializer_list<std::string_view> keys) const {
    return command<std::int64_t>(ctx, "DEL", keys);
  }

  /// Makes `key` expire after `lifetime`, or never for `Duration::max()`. Returns false if there is no such key.
  [[nodiscard]] Result<bool> expire(const Context& ctx, std::string_view key, Duration lifetime) const;

  /// Adds `amount` to the integer at `key`, which starts at zero, and returns the sum.
  [[nodiscard]] Result<std::int64_t> incr(const Context& ctx, std::string_view key, std::int64_t amount = 1) const {
    return command<std::int64_t>(ctx, "INCRBY", key, amount);
  }

  /// Sets fields of a hash, and returns how many are new. Pass each field and then its value, or a map.
  template <class... FieldsAndValues>
  [[nodiscard]] Result<std::int64_t> hset(const Context& ctx, std::string_view key,
                                          const FieldsAndValues&... fields) const {
    return command<std::int64_t>(ctx, "HSET", key, fields...);
  }

  /// Sets the fields in a list, such as `{{"name", "Ann"}, {"town", "Leeds"}}`.
  [[nodiscard]] Result<std::int64_t> hset(
      const Context& ctx, std::string_view key,
      std::initializer_list<std::pair<std::string_view, std::string_view>> fields) const {
    return command<std::int64_t>(ctx, "HSET", key, fields);
  }

  /// Deletes fields of a hash, and returns how many of them existed.
  template <class... Fields>
  [[nodiscard]] Result<std::int64_t> hdel(const Context& ctx, std::string_view key, const Fields&... fields) const {
    return command<std::int64_t>(ctx, "HDEL", key, fields...);
  }

  /// Adds values at the front of a list, and returns its length.
  template <class... Values>
  [[nodiscard]] Result<std::int64_t> lpush(const Context& ctx, std::string_view key, const Values&... values) const {
    return command<std::int64_t>(ctx, "LPUSH", key, values...);
  }

  /// Adds values at the back of a list, and returns its length.
  template <class... Values>
  [[nodiscard]] Result<std::int64_t> rpush(const Context& ctx, std::string_view key, const Values&... values) const {
    return command<std::int64_t>(ctx, "RPUSH", key, values...);
  }

  /// Removes a list's first element, and returns it. Returns nothing if the list is empty.
  [[nodiscard]] Result<std::optional<std::string>> lpop(const Context& ctx, std::string_view key) const {
    return command<std::optional<std::string>>(ctx, "LPOP", key);
  }

  /// Removes a list's last element, and returns it. Returns nothing if the list is empty.
  [[nodiscard]] Result<std::optional<std::string>> rpop(const Context& ctx, std::string_view key) const {
    return command<std::optional<std::string>>(ctx, "RPOP", key);
  }

  /// Waits until a list has an element, removes the first, and returns it. Only `ctx` limits the wait.
  [[nodiscard]] Result<std::string> blpop(const Context& ctx, std::string_view key) const;

  /// Adds members to a set, and returns how many are new.
  template <class... Members>
  [[nodiscard]] Result<std::int64_t> sadd(const Context& ctx, std::string_view key, const Members&... members) const {
    return command<std::int64_t>(ctx, "SADD", key, members...);
  }

  /// Removes members from a set, and returns how many of them it had.
  template <class... Members>
  [[nodiscard]] Result<std::int64_t> srem(const Context& ctx, std::string_view key, const Members&... members) const {
    return command<std::int64_t>(ctx, "SREM", key, members...);
  }

  /// Gives `member` a score in a sorted set. Returns true if the member is new.
  template <class Member>
  [[nodiscard]] Result<bool> zadd(const Context& ctx, std::string_view key, double score, const Member& member) const {
    return command<bool>(ctx, "ZADD", key, score, member);
  }

  /// Removes members from a sorted set, and returns how many of them it had.
  template <class... Members>
  [[nodiscard]] Result<std::int64_t> zrem(const Context& ctx, std::string_view key, const Members&... members) const {
    return command<std::int64_t>(ctx, "ZREM", key, members...);
  }

  /// Sends `message` to the subscribers of `channel`, and returns how many there are.
  [[nodiscard]] Result<std::int64_t> publish(const Context& ctx, std::string_view channel,
                                             std::string_view message) const {
    return command<std::int64_t>(ctx, "PUBLISH", channel, message);
  }

 protected:
  /// @cond
  Commands() = default;
  Commands(const Commands&) = default;
  Commands& operator=(const Commands&) = default;
  ~Commands() = default;
  /// @endcond

 private:
  static std::vector<std::string> words_of(const SetOptions& options);
};

}  // namespace dunlin::redis

#include "route.hpp"

#include <dunlin/redis/detail/request.hpp>

#include <algorithm>
#include <unordered_map>

namespace dunlin::redis::detail {
namespace {

struct Rule {
  Route route = Route::write;
  std::string_view instead = {};  // if this is set, the command is refused
};

// Any other command counts as a write, which is always safe.
const std::unordered_map<std::string_view, Rule> rules = [] {
  std::unordered_map<std::string_view, Rule> all;
  const auto add = [&all](Rule rule, std::string_view names) {
    for (const auto name : std::views::split(names, ' ')) all[{name.begin(), name.end()}] = rule;
  };
  add({Route::read},
      "BITCOUNT DBSIZE ECHO EXISTS GET GETBIT GETRANGE HEXISTS HGET HGETALL HKEYS HLEN HMGET HSCAN HVALS INFO KEYS "
      "LINDEX LLEN LRANGE MGET PING PTTL SCAN SCARD SISMEMBER SMEMBERS SMISMEMBER SSCAN STRLEN TIME TTL TYPE XLEN "
      "XRANGE "
      "XREVRANGE ZCARD ZCOUNT ZMSCORE ZRANGE ZRANGEBYSCORE ZRANK ZREVRANGE ZREVRANK ZSCAN ZSCORE");
  add({Route::own}, "EVAL EVAL_RO EVALSHA EVALSHA_RO FCALL FCALL_RO");
  add({Route::blocking}, "BLMOVE BLMPOP BLPOP BRPOP BRPOPLPUSH BZMPOP BZPOPMAX BZPOPMIN WAIT WAITAOF");
  add({.instead = "use Client::transaction or Client::watch"}, "DISCARD EXEC MULTI UNWATCH WATCH");
  add({.instead = "use Client::subscribe"}, "PSUBSCRIBE PUNSUBSCRIBE SSUBSCRIBE SUBSCRIBE SUNSUBSCRIBE UNSUBSCRIBE");
  add({.instead = "put the user, the password and the database in the URL"}, "AUTH HELLO SELECT");
  add({.instead = "the client does not support it"}, "MONITOR PSYNC QUIT REPLCONF RESET SYNC");
  return all;
}();

/// The words of a command that `append_command` wrote.
class Words {
 public:
  explicit Words(std::string_view request) noexcept : rest_(request), left_(take_header()) {}

  /// In capitals, and cut short beyond the length of any keyword.
  std::optional<std::string> next() {
    constexpr std::size_t longest_keyword = 15;
    if (left_ == 0) return std::nullopt;
    --left_;
    const std::size_t size = take_header();
    std::string word(rest_.substr(0, std::min(size, longest_keyword)));
    for (char& each : word) each = each >= 'a' && each <= 'z' ? static_cast<char>(each - 'a' + 'A') : each;
    rest_.remove_prefix(size + 2);
    return word;
  }

  bool has(std::string_view keyword) {
    while (const std::optional<std::string> word = next()) {
      if (word == keyword) return true;
    }
    return false;
  }

 private:
  std::size_t take_header() noexcept {
    std::size_t number = 0;
    const char* const end = std::from_chars(rest_.data() + 1, rest_.data() + rest_.size(), number).ptr;
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()) + 2);
    return number;
  }

  std::string_view rest_;
  std::size_t left_;
};

std::unexpected<Error> refuse(std::string_view name, std::string_view instead) {
  return fail(std::errc::invalid_argument, fmt::format("{} cannot be sent as a command: {}", name, instead));
}

}  // namespace

Result<Route> route_of(std::string_view request, Setting setting) {
  Words words(request);
  const std::string name = words.next().value_or("");
  if (const auto found = rules.find(name); found != rules.end()) {
    if (!found->second.instead.empty()) return refuse(name, found->second.instead);
    if (name.starts_with("WAIT") && setting == Setting::alone) {
      return refuse(name, "it counts only its own connection's writes, so put it in a pipeline with them");
    }
    return found->second.route;
  }
  if (name == "XREAD" || name == "XREADGROUP") return words.has("BLOCK") ? Route::blocking : Route::write;
  if (name == "CLIENT" || name == "SCRIPT") {
    const std::string action = words.next().value_or("");
    const bool changes_replies = action == "REPLY" || action == "TRACKING" || action == "DEBUG";
    if (changes_replies) return refuse(name + ' ' + action, "the client does not support it");
  }
  return Route::write;
}

// Text with a space is a whole command that was given as a name, and may hold a secret.
std::string name_of(std::string_view request) {
  const std::string name = Words(request).next().value_or("");
  return name.substr(0, name.find(' '));
}

void append_header(std::string& request, char kind, std::size_t size) {
  std::array<char, 24> header{kind};
  char* end = std::to_chars(header.data() + 1, header.data() + header.size() - 2, size).ptr;
  *end++ = '\r';
  *end++ = '\n';
  request.append(header.data(), static_cast<std::size_t>(end - header.data()));
}

}  // namespace dunlin::redis::detail

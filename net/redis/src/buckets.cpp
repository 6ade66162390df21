// A bucket is one number: the time at which it will be full again, when it also expires. The time is the server's, so
// the clocks of the clients do not matter.
#include "digest.hpp"
#include "links.hpp"

namespace dunlin::redis {
namespace {

// It gives the microseconds until there is a token, or takes one and gives zero.
constexpr std::string_view take_token_source = R"(
  local interval, refill = tonumber(ARGV[1]), tonumber(ARGV[2])
  local time = redis.call('TIME')
  local now = time[1] * 1e6 + time[2]
  local debt = math.min(math.max((tonumber(redis.call('GET', KEYS[1])) or 0) - now, 0), refill) + interval
  if debt > refill + 1 then return math.ceil(debt - refill) end
  redis.call('SET', KEYS[1], string.format('%.2f', now + debt), 'PX', string.format('%.0f', debt / 1000 + 1))
  return 0)";

}  // namespace

Client::Buckets Client::buckets(std::string name) const {
  return [links = links_, script = Script(std::string(take_token_source)), name = std::move(name)](
             const Context& ctx, std::string_view key, double per_second, std::size_t burst) -> Result<Duration> {
    const double interval = 1e6 / per_second;
    const std::string stored = fmt::format("{}:{}", name, detail::sha1_of(key));  // a key may be long, or a secret
    Value reply;
    // The script is short, and every request runs it, so it goes on the shared connection.
    const auto send_as = [&](std::string_view command, std::string_view which) {
      const std::string request =
          detail::encode(command, which, 1, stored, interval, interval * static_cast<double>(burst));
      return links->exchange(ctx, detail::Route::write, request, {&reply, 1});
    };
    DUNLIN_TRY(send_as("EVALSHA", script.digest_));
    if (lacks_script(reply)) DUNLIN_TRY(send_as("EVAL", script.source_));
    return std::chrono::microseconds(DUNLIN_TRY(std::move(reply).as<std::int64_t>()));
  };
}

}  // namespace dunlin::redis

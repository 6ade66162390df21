#include <dunlin/redis/client.hpp>

#include "digest.hpp"
#include "spans.hpp"

namespace dunlin::redis {
namespace {

std::int64_t milliseconds_in(Duration duration) noexcept {
  return duration / 1ms + (duration % 1ms > 0s ? 1 : 0);
}

}  // namespace

Script::Script(std::string source) : source_(std::move(source)), digest_(detail::sha1_of(source_)) {}

Result<Client> open(std::string_view url, const ClientOptions& options) {
  detail::Endpoint endpoint = DUNLIN_TRY(detail::parse_url(url));
  return Client(std::make_shared<detail::Links>(std::move(endpoint), options));
}

Result<Client> connect(const Context& ctx, std::string_view url, const ClientOptions& options) {
  Client client = DUNLIN_TRY(open(url, options));
  DUNLIN_TRY(client.links_->open_first(ctx));
  return client;
}

Result<Value> Client::send(const Context& ctx, std::string_view request) const {
  const detail::Route route = DUNLIN_TRY(detail::route_of(request, detail::Setting::alone));
  Value reply;
  const auto run = [&](const Context& span) -> Result<> {
    DUNLIN_TRY(links_->exchange(span, route, request, {&reply, 1}));
    if (reply.kind == Value::Kind::error && !lacks_script(reply)) return detail::refusal(reply);
    return {};
  };
  DUNLIN_TRY(detail::traced(ctx, *links_, [&] { return detail::name_of(request); }, run));
  return reply;
}

bool Client::lacks_script(const Value& reply) noexcept {
  return reply.kind == Value::Kind::error && reply.text.starts_with("NOSCRIPT No matching script");
}

Result<std::optional<Duration>> Reads::ttl(const Context& ctx, std::string_view key) const {
  constexpr std::int64_t no_such_key = -2;
  const auto left = DUNLIN_TRY(command<std::int64_t>(ctx, "PTTL", key));
  if (left == no_such_key) return std::nullopt;
  return left < 0 || left > Duration::max() / 1ms ? Duration::max() : left * 1ms;
}

Result<bool> Commands::expire(const Context& ctx, std::string_view key, Duration lifetime) const {
  if (lifetime != Duration::max()) return command<bool>(ctx, "PEXPIRE", key, milliseconds_in(lifetime));
  return DUNLIN_TRY(command<bool>(ctx, "PERSIST", key)) ? true : exists(ctx, key);
}

Result<std::string> Commands::blpop(const Context& ctx, std::string_view key) const {
  using KeyAndElement = std::pair<std::string, std::string>;
  return DUNLIN_TRY(command<KeyAndElement>(ctx, "BLPOP", key, 0)).second;
}

std::vector<std::string> Commands::words_of(const SetOptions& options) {
  std::vector<std::string> words;
  if (options.ttl != Duration::max()) words = {"PX", std::to_string(milliseconds_in(options.ttl))};
  if (options.only_if_new) words.emplace_back("NX");
  return words;
}

}  // namespace dunlin::redis

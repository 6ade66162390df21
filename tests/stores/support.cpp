#include "stores/support.hpp"

#include <unistd.h>

namespace test {
namespace {

std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  if (value == nullptr) throw std::runtime_error("run these tests through tests/stores/servers.py");
  return value;
}

Duration random_time(int number, Duration longest) {
  std::mt19937_64 random(static_cast<unsigned>(number));
  return Duration(std::uniform_int_distribution<Duration::rep>(0, longest.count())(random));
}

}  // namespace

std::string server_host() {
  return variable("DUNLIN_TEST_HOST");
}

file::Path server_folder() {
  return variable("DUNLIN_TEST_FOLDER");
}

void order_server(std::string_view order) {
  const int fd = std::stoi(variable("DUNLIN_TEST_CONTROL"));
  std::string line = std::string(order) + '\n';
  if (!blocking([&] { return write(fd, line.data(), line.size()) > 0 && read(fd, line.data(), 1) == 1; })) {
    throw std::runtime_error("servers.py has gone");
  }
}

std::string conninfo(std::string_view more) {
  return fmt::format("host={} port={} user=shortener dbname=postgres sslmode=disable {}", server_host(), postgres_port,
                     more);
}

std::string redis_url() {
  return fmt::format("redis://{}:{}", server_host(), redis_port);
}

postgres::Database fresh_database(const Context& ctx, const postgres::DatabaseOptions& options, std::string_view more) {
  order_server("start");
  must(must(postgres::connect(ctx, conninfo())).exec_script(ctx, "DROP SCHEMA public CASCADE; CREATE SCHEMA public"));
  return must(postgres::connect(ctx, conninfo(more), options));
}

redis::Client fresh_redis(const Context& ctx, const redis::ClientOptions& options) {
  order_server("start");
  redis::Client client = must(redis::connect(ctx, redis_url(), options));
  must(client.command(ctx, "FLUSHALL"));
  return client;
}

std::string sqlstate_of(const Error& error) {
  const auto* said = error.find_detail<postgres::ServerError>();
  return said != nullptr ? said->sqlstate : "none: " + error.explain();
}

int count_sessions(const Context& ctx, std::string_view condition) {
  const std::string sql = fmt::format(
      "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid != pg_backend_pid() AND "
      "({})",
      condition);
  return must(must(postgres::connect(ctx, conninfo())).query_one<int>(ctx, sql));
}

void in_parallel(int count, const std::function<void(int)>& fn) {
  ErrGroup all((Context()));
  for (int number = 0; number < count; ++number) all.go([&fn, number] { fn(number); });
  must(all.wait());
}

RandomEnd::RandomEnd(const Context& parent, int number, Duration longest)
    : ctx(parent.with_timeout(number % 2 != 0 ? random_time(number, longest) : 1h).with_cancel()),
      canceller_(async(parent, [this, number, longest](const Context& until) {
        if (number % 2 == 0 && sleep(until, random_time(number, longest))) ctx.cancel();
      })) {}

Relay::Relay(const Context& ctx, int port) : stop_(ctx.with_cancel()), listener_(must(net::listen("127.0.0.1:0"))) {
  running_.go([this, port] {
    while (Result<net::Conn> client = listener_.accept(stop_)) {
      running_.go([this, port, accepted = *std::move(client)]() mutable { carry(std::move(accepted), port); });
    }
  });
}

std::string Relay::conninfo() const {
  return test::conninfo(fmt::format("host=127.0.0.1 port={}", listener_.address().port()));
}

void Relay::lose_answer_to(std::string marker) {
  const std::scoped_lock lock(mutex_);
  marker_ = std::move(marker);
}

void Relay::carry(net::Conn client, int port) {
  const int generation = std::min(silent_below_.load(), std::numeric_limits<int>::max() - 1);
  Result<net::Conn> server = net::dial(stop_, fmt::format("{}:{}", server_host(), port));
  if (!server) return;
  std::atomic<bool> is_doomed = false;
  const auto pass = [&](net::Conn& from, net::Conn& to) {
    std::string piece(1 << 16, '\0');
    while (const Result<std::size_t> size = from.read(stop_, piece)) {
      const std::string_view bytes(piece.data(), *size);
      if (generation < silent_below_) continue;
      if (&from != &client && is_doomed) break;
      if (&from == &client) {
        ++requests_;
        const std::scoped_lock lock(mutex_);
        if (!marker_.empty() && bytes.contains(marker_)) is_doomed = !std::exchange(marker_, {}).empty();
      }
      if (!to.write(stop_, bytes)) break;
    }
    if (generation < silent_below_ && &from != &client) return;
    client.close();
    server->close();
  };
  WaitGroup back;
  back.go([&] { pass(*server, client); });
  pass(client, *server);
}

}  // namespace test

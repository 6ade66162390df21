#include <dunlin/http.hpp>
#include <dunlin/postgres.hpp>
#include <dunlin/postgres/json.hpp>
#include <dunlin/redis.hpp>

#include "api/pin.hpp"

namespace test::api {

using Database = const postgres::Database;
using Redis = const redis::Client;

static_assert(std::copyable<postgres::Database> && std::copyable<redis::Client> && std::copyable<net::Inbox>);

PIN(postgres::connect(context(), "url",
                      {.max_connections = 1,
                       .idle_timeout = 1s,
                       .max_lifetime = 1s,
                       .reconnect_timeout = 1s,
                       .max_prepared = 1,
                       .name = ""}),
    Result<postgres::Database>);
PIN(postgres::open("url"), Result<postgres::Database>);
PIN(a<Database>().query<int>(context(), "sql", 1, "text"), Result<std::vector<int>>);
PIN(a<Database>().query_one<postgres::Numeric>(context(), "sql"), Result<postgres::Numeric>);
PIN(a<Database>().query_optional<postgres::Uuid>(context(), "sql"), Result<std::optional<postgres::Uuid>>);
PIN(a<Database>().exec(context(), "sql", postgres::Json{1}, postgres::Bytes()), Result<std::uint64_t>);
PIN(a<Database>().exec_script(context(), "sql"), Result<>);
PIN(a<Database>().for_each<int>(context(), "sql", 1, a<std::function<void(int)>>()), Result<>);
PIN(a<Database>().run(context(), postgres::Batch().exec("sql").query_one(a<int>(), "sql")),
    Result<std::vector<std::uint64_t>>);
PIN(a<Database>().copy_rows(context(), "table", {"column"}, a<Receiver<int>>()), Result<std::uint64_t>);
PIN(a<Database>().copy_in(context(), "sql", a<file::File>()), Result<std::uint64_t>);
PIN(a<Database>().copy_out(context(), "sql", a<file::File>()), Result<std::uint64_t>);
PIN(a<Database>().transaction(context(),
                              {.isolation = postgres::Isolation::serializable, .read_only = true, .attempts = 1},
                              a<std::function<Result<int>(postgres::Transaction&)>>()),
    Result<int>);
PIN(a<postgres::Transaction>().savepoint(context(), a<std::function<Result<int>()>>()), Result<int>);
PIN(a<Database>().listen(context(), {"channel"}), Result<net::Inbox>);
PIN(a<Database>().pipelined(), postgres::Database);
PIN(a<Database>().bus("name"), net::Bus);
PIN(a<Database>().migrate(context(), {{.number = 1, .name = "", .sql = ""}}), Result<std::size_t>);
PIN(a<Database>().migrate_from(context(), "folder"), Result<std::size_t>);
PIN(a<Error>() == postgres::Code::conflict && postgres::outcome_is_unknown(a<Error>()), bool);

PIN(redis::connect(context(), "url",
                   {.password = "",
                    .tls = {},
                    .connect_timeout = 1s,
                    .reconnect_timeout = 1s,
                    .reply_timeout = 1s,
                    .max_connections = 1,
                    .max_blocking = 1}),
    Result<redis::Client>);
PIN(redis::open("url"), Result<redis::Client>);
PIN(a<Redis>().command(context(), "NAME", 1, "text"), Result<redis::Value>);
PIN(a<Redis>().get(context(), "key"), Result<std::optional<std::string>>);
PIN(a<Redis>().set(context(), "key", 1, {.ttl = 1s, .only_if_new = true}), Result<bool>);
PIN(a<Redis>().blpop(context(), "key"), Result<std::string>);
PIN(a<Redis>().pipeline(context(), redis::Batch().add("NAME")), Result<redis::Replies>);
PIN(a<Redis>().transaction(context(), {}), Result<redis::Replies>);
PIN(a<Redis>().watch(context(), {"key"}, {}), Result<redis::Replies>);
PIN(a<Redis>().run<int>(context(), redis::Script("source"), {"key"}, 1), Result<int>);
PIN(a<Redis>().subscribe(context(), {"channel"}), Result<net::Inbox>);
PIN(a<Redis>().psubscribe(context(), {"pattern"}), Result<net::Inbox>);
PIN(a<Error>() == redis::Code::conflict && redis::outcome_is_unknown(a<Error>()), bool);

PIN(a<net::Inbox>().recv(context()), Result<net::Notice>);
PIN(http::Hub::join(context(), a<Redis>().bus("name"), {.name = "", .this_process_only = true, .gap_message = ""}),
    Result<http::Hub>);
PIN(http::rate_limit({.shared = a<Redis>().buckets("name")}), http::MiddlewareFunction);

}  // namespace test::api

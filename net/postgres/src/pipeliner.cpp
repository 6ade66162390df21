#include "pipeliner.hpp"

#include <dunlin/core/go.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <strings.h>

#include <list>

#include "binding.hpp"
#include "column_types.hpp"
#include "statements.hpp"

namespace dunlin::postgres::detail {
namespace {

constexpr std::size_t largest_group = 32;
/// Further callers go to the pool's own queue, which refuses them if there is an overload.
constexpr std::size_t longest_queue = 1024;

/// Anything else, such as a BEGIN or a COPY, could change what the statements behind it do.
bool is_plain_statement(std::string_view sql) {
  sql.remove_prefix(std::min(sql.find_first_not_of(" \t\r\n("), sql.size()));
  return std::ranges::any_of(std::array{"select", "insert", "update", "delete", "with"}, [sql](std::string_view word) {
    return sql.size() > word.size() &&
           strncasecmp(sql.data(), word.data(), word.size()) == 0;  // NOLINT(bugprone-suspicious-stringview-data-usage)
  });
}

/// libpq sends at every Sync. On a Unix socket this fails, and is not needed.
void hold_back_sends(const Connection& connection, int on) noexcept {
  setsockopt(PQsocket(connection.get()), IPPROTO_TCP, TCP_CORK, &on, sizeof on);
}

}  // namespace

struct Pipeliner::Group {
  const CancelContext ctx = Context().with_cancel();
  std::size_t callers = 0;  // whose contexts have not ended
};

/// It has copies of all that it needs, since its caller may leave.
struct Pipeliner::Request {
  explicit Request(const Statement& given)
      : sql(given.sql), parameters(given.parameters.begin(), given.parameters.end()), wants_rows(given.read) {}

  const std::string sql;
  const std::vector<Parameter> parameters;
  const bool wants_rows;

  // The group's goroutine has these until `is_done`.
  Binding binding;
  std::optional<Result<>> outcome;  // empty if the statement has not run
  Reply reply;
  ColumnTypes types;
  std::list<ColumnType> looked_up;  // copies, since the connection may close

  std::shared_ptr<Group> group;  // null while it is in the queue
  bool is_withdrawn = false;
  bool is_done = false;
  Cond done;
};

std::optional<Result<>> Pipeliner::run(const Context& ctx, Statement& statement) {
  if (ctx.done() || !is_plain_statement(statement.sql)) return std::nullopt;
  const auto request = std::make_shared<Request>(statement);
  {
    std::unique_lock lock(mutex_);
    if (queue_.size() >= longest_queue) return std::nullopt;
    if (!is_gathering_) start_gathering();
    queue_.push_back(request);
    if (const Result<> answered = await(ctx, *request, lock); !answered) return answered;
  }
  if (request->outcome && !*request->outcome && request->outcome->error() == Errc::canceled) {
    const Error* doubt = request->outcome->error().cause();
    return fail(doubt != nullptr ? ctx.check().error().caused_by(*doubt) : ctx.check().error());
  }
  if (!request->outcome || !*request->outcome) return request->outcome;
  statement.count = count_of(request->reply.get());
  return statement.read ? statement.read(Rows(request->reply.get(), request->types)) : Result<>();
}

// A cancellation could hit any statement of the group. So none is sent while one of its callers still wants an answer.
Result<> Pipeliner::await(const Context& ctx, Request& request, std::unique_lock<Mutex>& lock) {
  const auto is_done = [&request] { return request.is_done; };
  const Result<> waited = request.done.wait(ctx, lock, is_done);
  if (request.is_done) return {};
  if (!request.group) {
    request.is_withdrawn = true;
    return fail(pool_->connector->explain(waited.error()));
  }
  if (--request.group->callers == 0) request.group->ctx.cancel();
  if (request.done.wait(Context().with_timeout(cancel_grace), lock, is_done)) return {};
  return fail(waited.error().caused_by(failure(Code::outcome_unknown, "the statement may yet run to its end").error()));
}

void Pipeliner::start_gathering() {
  go([self = shared_from_this()] { self->gather_and_run(); });
  is_gathering_ = true;
}

void Pipeliner::gather_and_run() {
  yield();  // the goroutines that are ready join the queue first
  const auto group = std::make_shared<Group>();
  std::optional<Requests> requests;
  const Result<> ran = pool_->lend(Context(), [&](Connection& connection) {
    return run_group(group->ctx, connection, requests.emplace(take_group(group, largest_group)));
  });
  if (!requests) {
    for (const auto& each : requests.emplace(take_group(group, longest_queue))) each->outcome = ran;
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& each : *requests) {
    each->is_done = true;
    each->done.notify_one();
  }
}

Pipeliner::Requests Pipeliner::take_group(const std::shared_ptr<Group>& group, std::size_t most) {
  Requests requests;
  const std::scoped_lock lock(mutex_);
  for (; !queue_.empty() && requests.size() < most; queue_.pop_front()) {
    if (queue_.front()->is_withdrawn) continue;
    requests.emplace_back(std::move(queue_.front()))->group = group;
  }
  group->callers = requests.size();
  is_gathering_ = false;
  if (!queue_.empty()) start_gathering();
  return requests;
}

// If it fails, the requests that have no outcome were never sent.
Result<> Pipeliner::run_group(const Context& ctx, Connection& connection, const Requests& requests) {
  DUNLIN_TRY(tidy_statements(ctx, connection));
  std::vector<Request*> bound;
  Descriptions described;
  for (const auto& each : requests) {
    const ReadRows wanted = each->wants_rows ? [](const Rows&) { return Result<>(); } : ReadRows();
    if (each->binding.bind(ctx, connection, {each->sql, each->parameters, wanted}, /*may_be_kept=*/true, described)) {
      bound.push_back(each.get());
    }
  }
  if (bound.empty()) return {};

  DUNLIN_TRY(connection.start(ctx, Stakes::statement));
  Result<> lost = [&]() -> Result<> {
    DUNLIN_TRY(connection.sent(ctx, PQenterPipelineMode(connection.get())));
    if (bound.size() > 1) hold_back_sends(connection, 1);
    for (Request* each : bound) {
      DUNLIN_TRY(each->binding.send(ctx, connection));
      DUNLIN_TRY(connection.sync(ctx));
    }
    DUNLIN_TRY(connection.flush(ctx));
    if (bound.size() > 1) hold_back_sends(connection, 0);
    return {};
  }();

  for (Request* each : bound) {
    bool is_stale = false;
    const auto use = [&](Reply reply) {
      if (each->reply || each->binding.take_preparation(reply.get())) return;
      is_stale = each->binding.may_be_stale(connection, reply.get());
      each->reply = std::move(reply);
    };
    each->outcome = lost ? connection.finish(ctx, std::ref(use)) : lost;
    if (lost && !connection.is_open()) {
      const bool is_in_doubt = !*each->outcome && outcome_is_unknown(each->outcome->error());
      lost = is_in_doubt ? *each->outcome : fail(make_error_code(Code::outcome_unknown));
    }
    if (is_stale) each->outcome.reset();
  }

  for (Request* each : bound) {
    if (!each->wants_rows || !each->outcome || !*each->outcome) continue;
    each->outcome = assign(each->types, types_after_run(connection, each->reply.get(), /*has_committed=*/true));
    for (int column = 0; const ColumnType*& type : each->types) {
      if (built_in_type(PQftype(each->reply.get(), column++)) == nullptr) type = &each->looked_up.emplace_back(*type);
    }
  }
  return {};
}

}  // namespace dunlin::postgres::detail

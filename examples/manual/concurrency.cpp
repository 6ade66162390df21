// The code of docs/concurrency.md.

#include <dunlin/core.hpp>

namespace concurrency_page {

using namespace dunlin;

struct Item {};
struct Job {
  std::string input;
};
struct Query {
  void abort();
};

Result<> work(const Context& ctx);
void refresh_cache();
void parse_deeply();
void process(Item& item);
void perform(const Job& job);
Result<int> count_digits(std::string_view text);
Result<> fetch(const Context& ctx, const std::string& url);

// [run]
int main() {
  return run({.procs = 4}, [](const Context& ctx) -> Result<> { return work(ctx); });
}
// [/run]

int own_threads() {
  // [runtime]
  Runtime runtime;
  runtime.go([] { refresh_cache(); });               // starts a goroutine, and returns at once
  int answer = runtime.block_on([] { return 42; });  // starts a goroutine, and waits for its value
  // [/runtime]
  return answer;
}

void goroutines(std::vector<Item>& items) {
  // [goroutines]
  go([] { sleep(10ms); });                     // returns at once
  go({.stack_size = 64 << 20}, parse_deeply);  // with a stack of 64 MiB
  yield();                                     // lets other goroutines run

  WaitGroup group;
  for (auto& item : items) group.go([&item] { process(item); });
  group.wait();  // waits until every item has been processed
  // [/goroutines]
}

// [results]
Result<bool> is_number(std::string_view text) {
  if (text.empty()) return fail(Errc::empty, "there is nothing to parse");
  const int digits = DUNLIN_TRY(count_digits(text));  // on failure, returns the error from is_number
  return digits == std::ssize(text);
}

bool is_worth_retrying(const Error& error) {
  return error == Errc::deadline_exceeded || error == std::errc::connection_reset;
}
// [/results]

void contexts(const Context& ctx, Query& query) {
  // [contexts]
  Context soon = ctx.with_timeout(2s);       // cancelled after 2 s
  CancelContext work = ctx.with_cancel();    // cancelled when you say so
  work.cancel({Errc::full, "out of room"});  // work.check() gives Errc::canceled, and work.cause() gives this error

  static const Key<std::string> user{"user"};
  Context as_ann = ctx.with_value(user, "ann");  // as_ann.value(user) points to "ann"; ctx.value(user) is null

  Context detached = ctx.without_cancel();      // has the values of ctx, and is never cancelled
  Result<> slept = sleep(ctx, 1s);              // fails if ctx is cancelled first
  AfterFunc hook(ctx, [&] { query.abort(); });  // runs in a goroutine if ctx is cancelled while hook exists
  // [/contexts]
}

void channels(Job job) {
  // [channels]
  Chan<int> meeting;                       // no buffer: a sender and a receiver wait for each other
  Chan<Job> queue(128);                    // a buffer of 128 values
  queue.send(std::move(job));              // waits while the buffer is full
  queue.close();                           // says that no more values will come
  std::optional<Job> next = queue.recv();  // empty when the channel is closed and has no values left
  for (const Job& each : queue) perform(each);
  // [/channels]
}

bool choose(const Context& ctx, const Chan<int>& in, const Chan<int>& out, Ticker& ticker, bool have_something) {
  // clang-format off
  // [select]
  bool more = select(
      on_recv(in, [](std::optional<int> n) { return n.has_value(); }),
      on_send(out, 42, [] { return true; }).when(have_something),  // ignored if have_something is false
      on_tick(ticker, [] { return true; }),
      on_timeout(1s, [] { return true; }),
      on_done(ctx, [] { return false; }));                         // ready when ctx is cancelled
  // [/select]
  // clang-format on
  return more;
}

Result<> groups(const Context& ctx, const std::vector<std::string>& urls) {
  // [groups]
  ErrGroup group(ctx, {.limit = 8});  // at most 8 goroutines at a time
  for (const auto& url : urls) group.go([&url](const Context& until) { return fetch(until, url); });
  DUNLIN_TRY(group.wait());
  // [/groups]
  return {};
}

Result<int> pools(const Context& ctx, const Job& job, std::string_view text) {
  // [pool]
  WorkerPool pool({.workers = 4, .queue = 100});
  DUNLIN_TRY(pool.submit(ctx, [job] { perform(job); }));      // returns when the job is in the queue
  return pool.call(ctx, [&] { return count_digits(text); });  // returns when the job has finished
  // [/pool]
}

// [mutex]
void count_visit(Mutex& mutex, int& visits) {
  const std::scoped_lock lock(mutex);
  ++visits;
}
// [/mutex]

Result<int> futures(const Context& ctx, std::string_view text) {
  // [future]
  Future<int> digits = async(ctx, [&] { return count_digits(text); });  // the function may also take a Context
  DUNLIN_TRY(work(ctx));                                                // runs while count_digits does
  return digits.wait();
  // [/future]
}

// [details]
struct SqlState {
  std::string code;
};

// The database layer made `error` with Error(...).with_detail(SqlState{"23505"}).
Error explain_insert(const Error& error) {
  const auto* state = error.find_detail<SqlState>();
  if (state == nullptr || state->code != "23505") return error.wrap("insert");
  return Error(std::errc::file_exists, "that name is taken").caused_by(error);
}
// [/details]

}  // namespace concurrency_page

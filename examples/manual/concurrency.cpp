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
  runtime.go([] { refresh_cache(); });
  int answer = runtime.block_on([] { return 42; });
  // [/runtime]
  return answer;
}

void goroutines(std::vector<Item>& items) {
  // [goroutines]
  go([] { sleep(10ms); });                     // the function may be move-only; it may not return a Result
  go({.stack_size = 64 << 20}, parse_deeply);  // a stack of its own size
  yield();

  WaitGroup group;  // its destructor waits, so the goroutines may borrow what came before it
  for (auto& item : items) group.go([&item] { process(item); });
  group.wait();
  // [/goroutines]
}

// [results]
Result<bool> is_number(std::string_view text) {
  if (text.empty()) return fail(Errc::empty, "there is nothing to parse");
  const int digits = DUNLIN_TRY(count_digits(text));  // or returns the error
  return digits == std::ssize(text);
}

bool is_worth_retrying(const Error& error) {
  return error == Errc::deadline_exceeded || error == std::errc::connection_reset;
}
// [/results]

void contexts(const Context& ctx, Query& query) {
  // [contexts]
  Context soon = ctx.with_timeout(2s);       // no allocation, and no timer until something waits
  CancelContext work = ctx.with_cancel();    // dropping it neither leaks nor cancels
  work.cancel({Errc::full, "out of room"});  // work.check() gives Errc::canceled, and work.cause() this error

  static const Key<std::string> user{"user"};
  Context as_ann = ctx.with_value(user, "ann");  // as_ann.value(user) is a pointer to it; ctx.value(user) is null

  Context detached = ctx.without_cancel();      // the values, and no end
  Result<> slept = sleep(ctx, 1s);              // fails if ctx ends first
  AfterFunc hook(ctx, [&] { query.abort(); });  // runs in a goroutine when ctx ends, while hook lives
  // [/contexts]
}

void channels(Job job) {
  // [channels]
  Chan<int> meeting;  // a handle: copies share the channel; Sender<T> and Receiver<T> are one-way
  Chan<Job> queue(128);
  queue.send(std::move(job));              // panics if it is closed
  queue.close();                           // a second close panics
  std::optional<Job> next = queue.recv();  // empty once it is closed and drained
  for (const Job& each : queue) perform(each);
  // [/channels]
}

bool choose(const Context& ctx, const Chan<int>& in, const Chan<int>& out, Ticker& ticker, bool have_something) {
  // clang-format off
  // [select]
  bool more = select(
      on_recv(in, [](std::optional<int> n) { return n.has_value(); }),
      on_send(out, 42, [] { return true; }).when(have_something),  // switched off otherwise
      on_tick(ticker, [] { return true; }),
      on_timeout(1s, [] { return true; }),
      on_done(ctx, [] { return false; }));                         // otherwise(fn) is Go's default
  // [/select]
  // clang-format on
  return more;
}

Result<> groups(const Context& ctx, const std::vector<std::string>& urls) {
  // [groups]
  ErrGroup group(ctx, {.limit = 8});  // the first error or panic cancels the rest; the destructor cancels, then waits
  for (const auto& url : urls) group.go([&url](const Context& until) { return fetch(until, url); });
  DUNLIN_TRY(group.wait());

  WorkerPool pool({.workers = 4, .queue = 100});  // the destructor drains
  // [/groups]
  return {};
}

Result<int> futures(const Context& ctx, std::string_view text) {
  // [future]
  Future<int> digits = async(ctx, [&] { return count_digits(text); });  // the function may also take a Context
  DUNLIN_TRY(work(ctx));  // meanwhile; if this fails, `digits` is cancelled and waited for
  return digits.wait();
  // [/future]
}

// [details]
struct SqlState {
  std::string code;
};

Error explain_insert(const Error& error) {  // made by Error(...).with_detail(SqlState{"23505"})
  const auto* state = error.find_detail<SqlState>();
  if (state == nullptr || state->code != "23505") return error.wrap("insert");
  return Error(std::errc::file_exists, "that name is taken").caused_by(error);
}
// [/details]

}  // namespace concurrency_page

// The program that docs/goroutines.md builds, which counts the words in files: example-goroutines STEP FILE...
// Each step of the page has its own version of count_all, in a namespace.

// [start]
#include <dunlin/core.hpp>

#include <map>
#include <sstream>

using namespace dunlin;
// [/start]

namespace {

// [start]
using Paths = std::vector<std::string>;
using Counts = std::map<std::string, std::size_t>;

Result<std::size_t> count_words(const Context& ctx, const std::string& path) {
  const std::string text = DUNLIN_TRY(file::read(ctx, path));
  std::istringstream stream(text);
  std::size_t words = 0;
  for (std::string word; stream >> word;) ++words;
  return words;
}
// [/start]

namespace in_turn {

// [start]
Result<Counts> count_all(const Context& ctx, const Paths& paths) {
  Counts counts;
  for (const std::string& path : paths) {
    const std::size_t words = DUNLIN_TRY(count_words(ctx, path));
    counts[path] = words;
  }
  return counts;
}
// [/start]

}  // namespace in_turn

namespace with_goroutines {

// [goroutines]
Result<Counts> count_all(const Context& ctx, const Paths& paths) {
  std::vector<Result<std::size_t>> results(paths.size());
  WaitGroup group;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    group.go([&, i] { results[i] = count_words(ctx, paths[i]); });
  }
  group.wait();

  Counts counts;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::size_t words = DUNLIN_TRY(results[i]);
    counts[paths[i]] = words;
  }
  return counts;
}
// [/goroutines]

}  // namespace with_goroutines

// [channel]
struct Outcome {
  std::string path;
  Result<std::size_t> words;
};
// [/channel]

namespace with_a_channel {

// [channel]
Result<Counts> count_all(const Context& ctx, const Paths& paths) {
  const Chan<Outcome> outcomes(paths.size());  // has room for every outcome
  WaitGroup group;
  for (const std::string& path : paths) {
    group.go([&] { outcomes.send({.path = path, .words = count_words(ctx, path)}); });
  }

  Counts counts;
  for (std::size_t left = paths.size(); left > 0; --left) {
    const Outcome outcome = DUNLIN_TRY(outcomes.recv(ctx));
    const std::size_t words = DUNLIN_TRY(outcome.words);
    counts[outcome.path] = words;
  }
  return counts;
}
// [/channel]

}  // namespace with_a_channel

namespace with_cancellation {

// [cancel]
Result<Counts> count_all(const Context& ctx, const Paths& paths) {
  const Chan<Outcome> outcomes(paths.size());
  const CancelContext work = ctx.with_cancel();  // new
  WaitGroup group;
  const Defer stop([&] { work.cancel(); });  // new: runs before the group's destructor
  for (const std::string& path : paths) {
    group.go([&] { outcomes.send({.path = path, .words = count_words(work, path)}); });  // work, in place of ctx
  }

  Counts counts;
  for (std::size_t left = paths.size(); left > 0; --left) {
    const Outcome outcome = DUNLIN_TRY(outcomes.recv(ctx));
    const std::size_t words = DUNLIN_TRY(outcome.words);
    counts[outcome.path] = words;
  }
  return counts;
}
// [/cancel]

}  // namespace with_cancellation

// [group]
struct Count {
  std::string path;
  std::size_t words = 0;
};

Result<> send_counts(const Context& ctx, const Paths& paths, const Sender<Count>& out) {
  const Defer finish([&] { out.close(); });  // runs last, when no goroutine can send any more
  ErrGroup group(ctx, {.limit = 8});
  for (const std::string& path : paths) {
    group.go([&](const Context& work) -> Result<> {
      const std::size_t words = DUNLIN_TRY(count_words(work, path));
      return out.send(work, {.path = path, .words = words});
    });
  }
  return group.wait();
}
// [/group]

namespace with_a_group {

// [group]
Result<Counts> count_all(const Context& ctx, const Paths& paths) {
  const Chan<Count> results;
  Future<> sending = async(ctx, [&](const Context& work) { return send_counts(work, paths, results); });

  Counts counts;
  for (const Count& count : results) counts[count.path] = count.words;
  DUNLIN_TRY(sending.wait());
  return counts;
}
// [/group]

}  // namespace with_a_group

namespace with_select {

// [select]
Result<Counts> count_all(const Context& ctx, const Paths& paths) {
  const Chan<Count> results;
  Future<> sending = async(ctx, [&](const Context& work) { return send_counts(work, paths, results); });

  Counts counts;
  bool closed = false;
  const auto record = [&](const std::optional<Count>& count) {
    closed = !count;
    if (count) counts[count->path] = count->words;
  };
  const auto show_progress = [&] { write_log("counted {} of {} files", counts.size(), paths.size()); };

  Ticker ticker(1s);
  while (!closed) select(on_recv(results, record), on_tick(ticker, show_progress));
  DUNLIN_TRY(sending.wait());
  return counts;
}
// [/select]

// [deadline]
Result<Counts> count_in_time(const Context& ctx, const Paths& paths) {
  return count_all(ctx.with_timeout(2500ms), paths);
}
// [/deadline]

}  // namespace with_select

namespace reader {

// The reader's main, for any version of count_all.
template <auto count_all>
// [start]
int main(int argc, char** argv) {
  const Paths paths(argv + 1, argv + argc);
  return run([&](const Context& ctx) -> Result<> {
    const Counts counts = DUNLIN_TRY(count_all(ctx, paths));
    for (const auto& [path, words] : counts) fmt::print("{} {}\n", words, path);
    return {};
  });
}
// [/start]

}  // namespace reader

const std::map<std::string_view, int (*)(int, char**)> steps = {
    {"1", reader::main<in_turn::count_all>},         {"2", reader::main<with_goroutines::count_all>},
    {"3", reader::main<with_a_channel::count_all>},  {"4", reader::main<with_cancellation::count_all>},
    {"5", reader::main<with_a_group::count_all>},    {"6", reader::main<with_select::count_all>},
    {"7", reader::main<with_select::count_in_time>},
};

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1 && steps.contains(argv[1])) return steps.at(argv[1])(argc - 1, argv + 1);
  fmt::print(stderr, "usage: example-goroutines STEP FILE..., where STEP is from 1 to {}\n", steps.size());
  return 2;
}

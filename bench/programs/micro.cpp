// dunlin-micro NAME COUNT: prints the nanoseconds that one operation takes. peers/go/micro has the same workloads.

#include <dunlin/core.hpp>

#include <map>

using namespace dunlin;

namespace {

using Count = std::int64_t;

constexpr Count batch_size = 100;
constexpr std::size_t capacity = 128;
constexpr Count warm_up_divisor = 10;

Count sum_below(Count count) {
  return count * (count - 1) / 2;
}

void check_sum(Count actual, Count expected) {
  if (actual != expected) throw std::logic_error(fmt::format("the sum is {}, not {}", actual, expected));
}

Receiver<Count> produce(Count count) {
  Chan<Count> items(capacity);
  go([items, count] {
    for (Count i = 0; i < count; ++i) items.send(i);
  });
  return items;
}

void spawn_and_join(Count count) {
  WaitGroup batch;
  for (Count round = 0; round < count / batch_size; ++round) {
    batch.add(batch_size);
    for (Count i = 0; i < batch_size; ++i) go([&batch] { batch.done(); });
    batch.wait();
  }
}

void take_turns(Count count) {
  WaitGroup both;
  for (int i = 0; i < 2; ++i) {
    both.go([count] {
      for (Count turn = 0; turn < count / 2; ++turn) yield();
    });
  }
}

void rendezvous(Count count) {
  const Chan<Count> there;
  const Chan<Count> back;
  go([there, back, count] {
    for (Count i = 0; i < count; ++i) back.send(*there.recv());
  });
  Count sum = 0;
  for (Count i = 0; i < count; ++i) {
    there.send(i);
    sum += *back.recv();
  }
  check_sum(sum, sum_below(count));
}

void buffered(Count count) {
  const Receiver<Count> items = produce(count);
  Count sum = 0;
  for (Count i = 0; i < count; ++i) sum += *items.recv();
  check_sum(sum, sum_below(count));
}

void select_of_two(Count count) {
  const Receiver<Count> left = produce(count / 2);
  const Receiver<Count> right = produce(count / 2);
  Count sum = 0;
  const auto add = [&sum](std::optional<Count> item) { sum += *item; };
  for (Count i = 0; i < count; ++i) select(on_recv(left, add), on_recv(right, add));
  check_sum(sum, 2 * sum_below(count / 2));
}

void derive_contexts(Count count) {
  const CancelContext parent = Context().with_cancel();
  for (Count i = 0; i < count; ++i) parent.with_timeout(1h).with_cancel().cancel();
}

}  // namespace

int main(int argc, char** argv) {
  return run([&]() -> Result<> {
    const std::map<std::string_view, void (*)(Count)> workloads = {
        {"spawn", spawn_and_join}, {"yield", take_turns},     {"rendezvous", rendezvous},
        {"buffered", buffered},    {"select", select_of_two}, {"context", derive_contexts},
    };
    const Count count = argc == 3 ? std::strtol(argv[2], nullptr, 10) : 0;
    if (count <= 0 || !workloads.contains(argv[1]))
      return fail(std::errc::invalid_argument, "usage: dunlin-micro NAME COUNT");

    workloads.at(argv[1])(count / warm_up_divisor);
    const TimePoint start = now();
    workloads.at(argv[1])(count);
    fmt::print("{:.2f}\n", static_cast<double>((now() - start).count()) / static_cast<double>(count));
    return {};
  });
}

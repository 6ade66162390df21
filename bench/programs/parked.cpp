// dunlin-parked COUNT: says "ready"; after a line of input, parks COUNT goroutines and says "parked"; and ends with its
// input. The harness measures its memory at both words.

#include <dunlin/core.hpp>

#include <iostream>
#include <limits>

using namespace dunlin;

int main(int argc, char** argv) {
  const long count = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
  return run([count](const Context& ctx) -> Result<> {
    if (count <= 0) return fail(std::errc::invalid_argument, "usage: dunlin-parked COUNT");
    const auto say_and_wait = [](const char* word, int until) {
      blocking([&] {
        std::cout << word << '\n' << std::flush;
        std::cin.ignore(std::numeric_limits<std::streamsize>::max(), until);
      });
    };

    say_and_wait("ready", '\n');
    const CancelContext gate = ctx.with_cancel();
    WaitGroup started;
    WaitGroup all;
    started.add(count);
    for (long i = 0; i < count; ++i) {
      all.go([&] {
        started.done();
        gate.wait();
      });
    }
    started.wait();
    say_and_wait("parked", EOF);
    gate.cancel();
    return {};
  });
}

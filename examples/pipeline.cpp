// A pipeline: each stage is a goroutine, and closes the channel that it sends on.

#include <dunlin/core.hpp>

using namespace dunlin;

namespace {

Receiver<int> count_to(int last) {
  Chan<int> out;
  go([out, last] {
    for (int number = 1; number <= last; ++number) out.send(number);
    out.close();
  });
  return out;
}

Receiver<int> square(Receiver<int> in) {
  Chan<int> out;
  go([in = std::move(in), out] {
    for (const int number : in) out.send(number * number);
    out.close();
  });
  return out;
}

}  // namespace

int main() {
  return run([] {
    for (const int number : square(count_to(5))) fmt::print("{}\n", number);
  });
}

#include "support/go_test.hpp"

namespace test {
namespace {

void park_and_perhaps_move() {
  yield();
  sleep(10us);
}

GO_TEST(Exceptions, EachGoroutineKeepsTheOneThatItIsHandling) {
  WaitGroup group;
  for (int id = 0; id < 200; ++id) {
    group.go([id] {
      EXPECT_FALSE(std::current_exception());
      try {
        try {
          throw std::runtime_error(std::to_string(id));
        } catch (...) {
          park_and_perhaps_move();
          throw;
        }
      } catch (const std::runtime_error& error) {
        park_and_perhaps_move();
        EXPECT_EQ(error.what(), std::to_string(id));
      }
      EXPECT_FALSE(std::current_exception());
    });
  }
}

GO_TEST(Exceptions, ADestructorMayParkDuringUnwinding) {
  const auto unwind = [] {
    const Defer cleanup([] {
      park_and_perhaps_move();
      EXPECT_EQ(std::uncaught_exceptions(), 1);
    });
    throw std::runtime_error("unwinding");
  };
  WaitGroup group;
  for (int i = 0; i < 100; ++i) {
    group.go([&] { EXPECT_THROW(unwind(), std::runtime_error); });
    group.go([] {
      park_and_perhaps_move();
      EXPECT_EQ(std::uncaught_exceptions(), 0);
    });
  }
}

}  // namespace
}  // namespace test

// dunlin-tests [GoogleTest's flags] [NAME=VALUE...]

#include <gtest/gtest.h>

#include <cstdlib>

#include "support/process.hpp"

namespace {

class DescriptorLeakCheck final : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override { before_ = test::open_descriptors(); }
  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    EXPECT_EQ(test::open_descriptors(), before_) << "the test leaked a descriptor";
  }

  std::map<int, std::string> before_;
};

}  // namespace

int main(int argc, char** argv) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleTest(&argc, argv);
  for (int i = 1; i < argc; ++i) putenv(argv[i]);  // NOLINT(concurrency-mt-unsafe): there is one thread yet
  testing::UnitTest::GetInstance()->listeners().Append(new DescriptorLeakCheck);
  return RUN_ALL_TESTS();
}

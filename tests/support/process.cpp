#include "support/process.hpp"

#include <dunlin/core.hpp>

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <sstream>
#include <vector>

namespace test {

namespace fs = std::filesystem;
using namespace dunlin;

std::map<int, std::string> open_descriptors() {
  std::map<int, std::string> descriptors;
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    std::error_code closed_meanwhile;
    const fs::path target = fs::read_symlink(entry, closed_meanwhile);
    if (target.filename() != "fd") descriptors[std::stoi(entry.path().filename())] = target;
  }
  return descriptors;
}

std::size_t descriptors_of(std::string_view prefix) {
  const auto matches = [&](const auto& each) { return each.second.starts_with(prefix); };
  return static_cast<std::size_t>(std::ranges::count_if(open_descriptors(), matches));
}

std::size_t resident_pages(const void* start, std::size_t size) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const char* first = static_cast<const char*>(start) - reinterpret_cast<std::uintptr_t>(start) % page;
  std::vector<unsigned char> pages(size / page);
  if (mincore(const_cast<char*>(first), pages.size() * page, pages.data()) != 0) return 0;
  return static_cast<std::size_t>(std::ranges::count_if(pages, [](unsigned char state) { return (state & 1) != 0; }));
}

bool spins_while_idle() {
  constexpr auto watch = 400ms;
  const std::clock_t before = std::clock();
  sleep(watch);
  const std::chrono::duration<double> used(static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
  return used > watch / 4;
}

std::string stderr_with_stalls_of(detail::FunctionRef<void()> fn) {
  std::string written;
  {
    flush_log();
    testing::internal::CaptureStderr();
    const Defer restore([&] {
      flush_log();
      written = testing::internal::GetCapturedStderr();
    });
    fn();
  }
  return written;
}

std::string stderr_of(detail::FunctionRef<void()> fn) {
  std::string kept;
  std::istringstream lines(stderr_with_stalls_of(fn));
  bool is_stall = false;
  for (std::string line; std::getline(lines, line);) {
    is_stall = line.contains("has blocked its thread") || (is_stall && line.starts_with("    "));
    if (!is_stall) kept += line + "\n";
  }
  return kept;
}

SoftLimit::SoftLimit(int resource, rlim_t value) : resource_(resource) {
  getrlimit(resource, &previous_);
  const rlimit lowered{.rlim_cur = value, .rlim_max = previous_.rlim_max};
  EXPECT_EQ(setrlimit(resource, &lowered), 0);
}

SoftLimit::~SoftLimit() {
  setrlimit(resource_, &previous_);
}

TempFolder::TempFolder() {
  std::string name = fs::temp_directory_path() / "dunlin-test-XXXXXX";
  EXPECT_NE(mkdtemp(name.data()), nullptr);
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void TempFolder::put(const fs::path& name, std::string_view content) const {
  fs::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name) << content;
}

}  // namespace test

// What the kernel says of this process, and what the process writes to stderr.
#pragma once

#include <dunlin/core/time.hpp>
#include <dunlin/detail/function_ref.hpp>

#include <sys/resource.h>

#include <filesystem>
#include <map>
#include <string>

namespace test {

/// Each descriptor, and what it refers to.
std::map<int, std::string> open_descriptors();

/// How many descriptors refer to something whose name starts with `prefix`. A count of them all would vary, because
/// the monitor opens files of its own for a moment.
std::size_t descriptors_of(std::string_view prefix);

/// How many pages of a range are in memory. None, if it is not mapped.
std::size_t resident_pages(const void* start, std::size_t size);

/// Parks for a while, and says whether a thread of the process was spinning meanwhile.
bool spins_while_idle();

/// What is written to stderr while `fn` runs, without the notices of stalls: on a slow machine a page fault earns one.
std::string stderr_of(dunlin::detail::FunctionRef<void()> fn);
std::string stderr_with_stalls_of(dunlin::detail::FunctionRef<void()> fn);

/// Lowers a soft limit while it lives.
class SoftLimit {
 public:
  SoftLimit(int resource, rlim_t value);
  SoftLimit(const SoftLimit&) = delete;
  SoftLimit& operator=(const SoftLimit&) = delete;
  ~SoftLimit();

 private:
  int resource_;
  rlimit previous_{};
};

/// An empty folder, which is removed with what it holds.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  /// Makes a file, and the folders above it.
  void put(const std::filesystem::path& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace test

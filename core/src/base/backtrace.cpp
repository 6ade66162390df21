#include <dunlin/detail/backtrace.hpp>

#include <fmt/format.h>
#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <boost/container_hash/hash.hpp>
#include <boost/core/demangle.hpp>
#include <map>
#include <mutex>
#include <vector>

#include "base/libbacktrace.hpp"

namespace dunlin::detail {
namespace {

constexpr std::array<std::string_view, 3> own_namespaces = {
    "dunlin::detail::", "dunlin::net::detail::", "dunlin::http::detail::"};

constexpr auto library_folders =
    std::to_array<std::string_view>({"/include/dunlin/", "/include/c++/", DUNLIN_SOURCE_DIR "/core/",
                                     DUNLIN_SOURCE_DIR "/net/", DUNLIN_SOURCE_DIR "/http/"});
constexpr auto library_prefixes = std::to_array<std::string_view>({"dunlin::", "std::", "void std::", "void dunlin::"});
constexpr auto system_libraries =
    std::to_array<std::string_view>({"/libc.so", "/libm.so", "/libstdc++.so", "linux-vdso"});

constexpr std::size_t longest_name = 160;

/// What every stack has at its top, and tells the reader nothing. A user's lambda may be inlined in one of these.
bool is_machinery(const StackFrame& frame) noexcept {
  const std::string& function = frame.function;
  return (std::ranges::any_of(own_namespaces, [&](std::string_view each) { return function.starts_with(each); }) &&
          !function.contains("lambda")) ||
         function.starts_with("_Unwind_") || function.starts_with("__cxa_") || function.starts_with("dunlin_") ||
         frame.file.starts_with(DUNLIN_SOURCE_DIR "/core/src/");
}

/// Whether it is in the C or the C++ library, or in the kernel's vDSO.
bool is_in_system_library(std::uintptr_t address) noexcept {
  const auto look = [](dl_phdr_info* module, std::size_t /*size*/, void* wanted) {
    const std::uintptr_t offset = *static_cast<std::uintptr_t*>(wanted) - module->dlpi_addr;
    const auto holds = [&](const auto& segment) {
      return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
    };
    const auto is_named = [&](std::string_view name) { return std::string_view(module->dlpi_name).contains(name); };
    return std::ranges::any_of(system_libraries, is_named) &&
                   std::ranges::any_of(std::span(module->dlpi_phdr, module->dlpi_phnum), holds)
               ? 1
               : 0;
  };
  return dl_iterate_phdr(look, &address) != 0;
}

/// Names addresses with libbacktrace. One address may stand for several frames, if functions were inlined.
class Symbols {
 public:
  static Symbols& instance() {
    static auto* const symbols = new Symbols;  // libbacktrace's state cannot be freed
    return *symbols;
  }

  const std::vector<StackFrame>& frames_at(std::uintptr_t address) {
    const std::scoped_lock lock(mutex_);
    std::vector<StackFrame>& frames = known_[address];
    if (!frames.empty()) return frames;
    libbacktrace::find_frames(state_, address, add_frame, ignore_error, &frames);
    if (frames.empty()) frames.push_back({.function = fmt::format("{:#x}", address)});
    // The symbol table has the full name, where debug information may have only "operator()".
    libbacktrace::find_symbol(state_, address, rename, ignore_error, &frames.back());
    const bool is_system = is_in_system_library(address);
    for (StackFrame& frame : frames) frame.is_system = is_system;
    return frames;
  }

 private:
  static void ignore_error(void* /*data*/, const char* /*message*/, int /*number*/) {}

  static int add_frame(void* frames, std::uintptr_t /*address*/, const char* file, int line, const char* function) {
    if (file == nullptr) return 0;
    if (function == nullptr) function = "?";  // clang's -g1 leaves the name to the symbol table
    static_cast<std::vector<StackFrame>*>(frames)->push_back(
        {.function = readable(function), .file = file, .line = line});
    return 0;
  }

  static void rename(void* frame, std::uintptr_t /*address*/, const char* symbol, std::uintptr_t /*start*/,
                     std::uintptr_t /*size*/) {
    if (symbol != nullptr) static_cast<StackFrame*>(frame)->function = readable(symbol);
  }

  static std::string readable(const char* name) {
    return std::string_view(name).starts_with("_Z") ? boost::core::demangle(name) : name;
  }

  std::mutex mutex_;
  libbacktrace::State* state_ = libbacktrace::create_state(nullptr, 0, ignore_error, nullptr);  // mutex_
  std::map<std::uintptr_t, std::vector<StackFrame>> known_;                                     // mutex_
};

}  // namespace

// Without debug information, only its name can tell.
bool StackFrame::is_library_code() const noexcept {
  if (is_system) return true;
  if (!file.empty()) return std::ranges::any_of(library_folders, [&](auto each) { return file.contains(each); });
  return std::ranges::any_of(library_prefixes, [&](auto each) { return function.starts_with(each); });
}

const std::vector<StackFrame>& frames_at(std::uintptr_t address) {
  return Symbols::instance().frames_at(address);
}

Backtrace Backtrace::here() noexcept {
  return walk<false>();
}

Backtrace Backtrace::here_without_repeats() noexcept {
  return walk<true>();
}

template <bool skips_repeats>
Backtrace Backtrace::walk() noexcept {
  const auto step = [](_Unwind_Context* frame, void* data) {
    Backtrace& trace = *static_cast<Backtrace*>(data);
    int interrupted = 0;
    std::uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
    if (address == 0) return _URC_END_OF_STACK;
    if (interrupted != 0) {
      trace = {};
    } else {
      --address;
    }
    if (skips_repeats && std::ranges::find(trace.addresses_, address) != trace.addresses_.end()) return _URC_NO_REASON;
    return trace.add(address) ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  Backtrace trace;
  _Unwind_Backtrace(step, &trace);
  return trace;
}

bool Backtrace::add(std::uintptr_t address) noexcept {
  *std::ranges::find(addresses_, 0) = address;
  return addresses_.back() == 0;
}

std::size_t Backtrace::hash() const noexcept {
  return boost::hash_range(addresses_.begin(), addresses_.end());
}

std::span<const std::uintptr_t> Backtrace::addresses() const noexcept {
  return {addresses_.begin(), std::ranges::find(addresses_, 0)};
}

std::vector<const StackFrame*> Backtrace::telling_frames() const {
  std::vector<const StackFrame*> frames;
  bool has_reached_program = false;
  for (const std::uintptr_t address : addresses()) {
    for (const StackFrame& frame : frames_at(address)) {
      // Below this is the goroutine's entry.
      if (frame.function.starts_with("dunlin::detail::run_user_code")) return frames;
      if (has_reached_program ? frame.is_library_code() : frames.empty() && is_machinery(frame)) continue;
      // The program's own lambda may be inlined in a function that has only the library's name.
      const bool is_program = !frame.is_library_code() || (frame.file.empty() && frame.function.contains("lambda"));
      // Of the library's frames above the program's, only the innermost and the one that the program called tell much.
      if (is_program && !has_reached_program && frames.size() > 2) frames.erase(frames.begin() + 1, frames.end() - 1);
      has_reached_program |= is_program;
      frames.push_back(&frame);
    }
  }
  return frames;
}

std::string Backtrace::describe() const {
  std::string text;
  for (const StackFrame* frame : telling_frames()) {
    // With no file and line, the program's own name may show only among a template's arguments.
    const std::size_t longest = frame->file.empty() ? 2 * longest_name : longest_name;
    text +=
        fmt::format("\n    {}{}", frame->function.substr(0, longest), frame->function.size() > longest ? "..." : "");
    if (!frame->file.empty()) text += fmt::format(" at {}:{}", frame->file, frame->line);
  }
  return text;
}

}  // namespace dunlin::detail

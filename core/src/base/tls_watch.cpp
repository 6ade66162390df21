#include "base/tls_watch.hpp"

#include <unwind.h>

#include <array>

// Such a function reads memory that is not its own, and must leave no address behind for a later `scan`.
#define DUNLIN_DISCREET \
  __attribute__((noinline, no_sanitize("address", "thread", "undefined"), zero_call_used_regs("used-gpr")))

namespace dunlin::detail {
namespace {

#ifdef __x86_64__
constexpr std::array preserved_registers = {3, 6, 12, 13, 14, 15};  // by DWARF's numbers
constexpr std::size_t overshoot = 0;
#else
constexpr std::array preserved_registers = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};
/// g++ reaches a file's variables from *anchors*. Past the first 4 KiB, an anchor may lie this far beyond them.
constexpr std::size_t overshoot = 256;
#endif
constexpr std::size_t reach_of_first_anchor = 4096;

}  // namespace

void TlsWatch::attach() noexcept {
  to_offset_ = -reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
}

// NOLINTBEGIN(performance-no-int-to-ptr)
DUNLIN_DISCREET const TlsVariable* TlsWatch::changed() const noexcept {
  using Word [[gnu::may_alias, gnu::aligned(1)]] = std::uint64_t;
  for (const TlsVariable& variable : variables_) {
    if (variable.is_cache) continue;
    const auto offset = static_cast<std::uintptr_t>(variable.offset);
    const char* const initial = variable.initial.data();
    const std::size_t size = variable.initial.size();
    std::size_t at = 0;
    for (; at + sizeof(Word) <= size; at += sizeof(Word)) {
      if (*reinterpret_cast<const Word*>(offset + at - to_offset_) != *reinterpret_cast<const Word*>(initial + at)) {
        return &variable;
      }
    }
    for (; at < size; ++at) {
      if (*reinterpret_cast<const char*>(offset + at - to_offset_) != initial[at]) return &variable;
    }
  }
  return nullptr;
}
// NOLINTEND(performance-no-int-to-ptr)

DUNLIN_DISCREET TlsWatch::Sighting TlsWatch::scan(const void* top) const noexcept {
  const auto first = static_cast<std::uintptr_t>(variables_.front().offset);
  const std::size_t extent =
      static_cast<std::uintptr_t>(variables_.back().offset) + variables_.back().initial.size() - first;
  const std::size_t slack = extent > reach_of_first_anchor ? overshoot : 0;
  const std::uintptr_t to_offset = to_offset_;
  Sighting sighting = Sighting::nothing;
  for (const auto* word = static_cast<const std::uintptr_t*>(__builtin_frame_address(0)); word < top; ++word) {
    const std::uintptr_t offset = *word + to_offset;
    if (offset == 0) sighting = Sighting::thread_pointer;
    if (offset - first >= extent + slack) continue;
    for (const TlsVariable& variable : variables_) {
      if (offset - static_cast<std::uintptr_t>(variable.offset) < variable.initial.size() + slack)
        return Sighting::variable;
    }
  }
  return sighting;
}

[[gnu::noinline]] bool TlsWatch::is_pointed_to(const void* top) const noexcept {
  __builtin_unwind_init();  // puts the registers on the stack
  const volatile Sighting sighting = scan(top);
  return sighting == Sighting::variable ||
         (sighting == Sighting::thread_pointer && a_register_has_the_thread_pointer());
}

/// A function may keep that, and add a variable's offset later. But libc leaves stale copies all over a stack, so only
/// one that the unwinder places in a frame's registers counts.
bool TlsWatch::a_register_has_the_thread_pointer() const noexcept {
  struct Search {
    std::uintptr_t to_offset;
    bool found = false;
  } search{.to_offset = to_offset_};
  const auto look = [](_Unwind_Context* frame, void* data) {
    auto& [to_offset, found] = *static_cast<Search*>(data);
    for (const int preserved : preserved_registers) found |= _Unwind_GetGR(frame, preserved) + to_offset == 0;
    return found ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(look, &search);
  return search.found;
}

}  // namespace dunlin::detail

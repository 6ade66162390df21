#include "fiber/stack_arena.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <memory>
#include <vector>

#include "base/runtime_log.hpp"

namespace dunlin::detail {

struct Slab : ListNode<Slab> {
  char* base = nullptr;
  std::size_t slots = 0;
  std::size_t opened = 0;    // slots that have been given a guard, from the first
  std::vector<Stack> spare;  // opened, and not in use
  std::int64_t protections = 0;
};

namespace {

constexpr int madv_guard_install = 102;
constexpr std::size_t smallest_slab = std::size_t{68} << 20;  // up to 256 small stacks, or 8 full ones
constexpr std::size_t most_slots_by_growth = 256;
constexpr std::size_t canary_words = 64;

std::size_t round_to_pages(std::size_t size) noexcept {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return (size + page - 1) / page * page;
}

/// How many more guards may be made by mprotect. Each costs two mappings; a quarter is left for the application.
std::atomic<std::int64_t>& protection_budget() {
  static std::atomic<std::int64_t> budget = [] {
    std::int64_t mappings = 65'530;
    std::ifstream("/proc/sys/vm/max_map_count") >> mappings;
    return mappings * 3 / 8;
  }();
  return budget;
}

}  // namespace

[[gnu::no_sanitize_address]] bool Stack::canary_is_dead() const noexcept {
  const auto* words = reinterpret_cast<const std::uint64_t*>(bottom) - canary_words;
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < canary_words; ++i) bits |= words[i];
  return bits != 0;
}

StackArena::StackArena(std::size_t stack_size, Guard best) noexcept
    : stack_size_(round_to_pages(stack_size)), best_(best) {}

std::optional<Stack> StackArena::allocate() {
  const std::scoped_lock lock(mutex_);
  Slab* slab = with_room_.empty() ? map_slab() : with_room_.front();
  if (slab == nullptr) return std::nullopt;

  Stack stack;
  if (slab->spare.empty()) {
    char* slot = slab->base + slab->opened++ * slot_size();
    stack = {.bottom = slot + Stack::guard_size, .size = stack_size_, .slab = slab, .guard = install_guard(slot)};
    if (stack.guard == Guard::protection) ++slab->protections;
  } else {
    stack = slab->spare.back();
    slab->spare.pop_back();
  }
  if (slab->spare.empty() && slab->opened == slab->slots) with_room_.remove(*slab);
  return stack;
}

void StackArena::release(std::span<Stack> stacks) noexcept {
  // Neighbours go in one call, since each call interrupts every CPU that runs the process. Guards survive it.
  std::ranges::sort(stacks, {}, &Stack::bottom);
  for (std::size_t first = 0, last = 0; first < stacks.size(); first = ++last) {
    while (last + 1 < stacks.size() && stacks[last + 1].bottom == stacks[last].bottom + slot_size()) ++last;
    madvise(stacks[first].bottom, (last - first) * slot_size() + stack_size_, MADV_DONTNEED);
  }

  const std::scoped_lock lock(mutex_);
  for (const Stack& stack : stacks) {
    Slab* slab = stack.slab;
    slab->spare.push_back(stack);
    if (!slab->linked()) with_room_.push_back(*slab);
    if (slab->spare.size() == slab->opened) unmap_slab(slab);
  }
}

Slab* StackArena::map_slab() {
  auto slab = std::make_unique<Slab>();
  slab->slots = std::max({smallest_slab / slot_size(), std::min(slots_ / 8, most_slots_by_growth), std::size_t{1}});
  slab->spare.reserve(slab->slots);  // so that release cannot fail
  const std::size_t size = slab->slots * slot_size();
  void* base =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (base == MAP_FAILED) return nullptr;
  madvise(base, size, MADV_NOHUGEPAGE);  // or one touched byte would make 2 MiB resident
  slab->base = static_cast<char*>(base);
  slots_ += slab->slots;
  with_room_.push_back(*slab);
  return slab.release();
}

void StackArena::unmap_slab(Slab* slab) noexcept {
  with_room_.remove(*slab);
  slots_ -= slab->slots;
  munmap(slab->base, slab->slots * slot_size());
  if (slab->protections != 0) protection_budget().fetch_add(slab->protections, std::memory_order_relaxed);
  delete slab;
}

Guard StackArena::install_guard(char* guard) {
  if (best_ == Guard::marker) {
    if (madvise(guard, Stack::guard_size, madv_guard_install) == 0) return Guard::marker;
    if (errno == EINVAL) best_ = Guard::protection;
  }
  if (best_ != Guard::canary) {
    if (protection_budget().fetch_sub(1, std::memory_order_relaxed) > 0 &&
        mprotect(guard, Stack::guard_size, PROT_NONE) == 0) {
      return Guard::protection;
    }
    protection_budget().fetch_add(1, std::memory_order_relaxed);
    if (static std::atomic_flag said; !said.test_and_set()) {
      relay_message(
          "vm.max_map_count allows no more guard pages, so further stacks are checked by a canary; "
          "raise it, or use Linux 6.13 or later");
    }
  }
  return Guard::canary;
}

}  // namespace dunlin::detail

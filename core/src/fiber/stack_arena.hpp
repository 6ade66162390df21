// Address space for stacks of one size.
//
// A C++ stack cannot move, so each gets a fixed reservation and grows by page faults. Reservations are cut from slabs,
// because a mapping apiece would meet vm.max_map_count at 65,530. Below each stack is a guard, of the first kind to
// work:
//
//   MADV_GUARD_INSTALL  Linux 6.13. It lives in the page table, and adds no mapping.
//   mprotect            It splits the slab's mapping, so the process has a budget of them.
//   canary              The guard is left untouched, and so reads as zero; every switch checks that it still does.
#pragma once

#include <dunlin/detail/list.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>

namespace dunlin::detail {

struct Slab;

enum class Guard : std::uint8_t { marker, protection, canary };

struct Stack {
#ifdef __aarch64__
  /// The compiler's stack probes are this far apart on arm64, and a page may be as large.
  static constexpr std::size_t guard_size = std::size_t{64} << 10;
#else
  /// Wider than a page, because libraries built without stack probes can step over one.
  static constexpr std::size_t guard_size = std::size_t{16} << 10;
#endif

  /// Whether a stack with a canary has overflowed.
  [[nodiscard]] bool canary_is_dead() const noexcept;

  char* bottom = nullptr;
  std::size_t size = 0;
  Slab* slab = nullptr;
  Guard guard = Guard::marker;
};

/// Any thread may use it.
class StackArena {
 public:
  /// `best` is the first kind of guard to try.
  explicit StackArena(std::size_t stack_size, Guard best = Guard::marker) noexcept;
  StackArena(const StackArena&) = delete;
  StackArena& operator=(const StackArena&) = delete;
  /// Every stack must have been given back.
  ~StackArena() = default;

  /// Empty when the process is out of address space.
  std::optional<Stack> allocate();

  /// Returns the stacks' pages to the kernel, and a slab's page tables with its last stack.
  void release(std::span<Stack> stacks) noexcept;

 private:
  [[nodiscard]] std::size_t slot_size() const noexcept { return Stack::guard_size + stack_size_; }
  Slab* map_slab();
  void unmap_slab(Slab* slab) noexcept;
  Guard install_guard(char* guard);

  const std::size_t stack_size_;
  std::mutex mutex_;
  Guard best_;             // mutex_
  std::size_t slots_ = 0;  // mutex_; in all slabs
  List<Slab> with_room_;   // mutex_
};

}  // namespace dunlin::detail

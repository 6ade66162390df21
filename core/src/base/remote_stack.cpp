// A signal would make the thread walk its own stack, but would also end its sleep with EINTR. And libgcc's unwinder
// crashes on a register that is unknown, or a stack that changes. So this reads the unwind tables itself, as far as
// compilers use them for ordinary functions, and reads the stack through /proc. arm64 needs no tables, since there
// every function that makes a call keeps a frame pointer.
#include "base/remote_stack.hpp"

#include <dunlin/detail/function_ref.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>

namespace dunlin::detail {

struct FdeBases {
  void* text;
  void* data;
  std::uintptr_t function;
};

// libgcc exports it, and installs no header for it.
const unsigned char* find_fde(std::uintptr_t address, FdeBases* bases) asm("_Unwind_Find_FDE");

namespace {

// DWARF's numbers for rbp and rsp.
constexpr std::uint64_t frame_register = 6;
constexpr std::uint64_t stack_register = 7;

/// A frame's *base* is the stack pointer before the call that made it. The return address lies just below.
struct FrameRule {
  std::uint64_t base_register = stack_register;
  std::uint64_t base_offset = 0;
  std::uint64_t saved_frame_pointer = 0;  // words below the base; zero if it is not saved
};

#ifdef __x86_64__

constexpr std::uintptr_t address_bits = UINTPTR_MAX;

/// Runs DWARF's call frame instructions.
class RuleFinder {
 public:
  explicit RuleFinder(std::uintptr_t offset_in_function) noexcept : wanted_(offset_in_function) {}

  std::optional<FrameRule> find(const unsigned char* fde) noexcept {
    next_ = fde + 4;
    const unsigned char* const cie = fde + 4 - take<std::uint32_t>();
    const std::string_view augmentation = reinterpret_cast<const char*>(cie + 9);
    if (!augmentation.starts_with('z')) return std::nullopt;
    next_ = cie + 9 + augmentation.size() + 4;  // past the alignments and the return column, which never vary
    if (!run_to_end_of(cie)) return std::nullopt;
    next_ = fde + 16;
    return run_to_end_of(fde) ? std::optional(rule_) : std::nullopt;
  }

 private:
  template <class T>
  T take() noexcept {
    T value;
    std::memcpy(&value, next_, sizeof value);
    next_ += sizeof value;
    return value;
  }

  std::uint64_t take_leb128() noexcept {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::uint64_t byte = *next_++;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
  }

  bool run_to_end_of(const unsigned char* entry) noexcept {
    std::uint32_t length = 0;
    std::memcpy(&length, entry, sizeof length);
    const std::uint64_t augmentation_size = take_leb128();
    next_ += augmentation_size;
    while (next_ < entry + 4 + length && reached_ <= wanted_) {
      if (!run(*next_++)) return false;
    }
    return true;
  }

  bool run(unsigned char operation) noexcept {
    const unsigned operand = operation & 0x3fU;
    switch (operation < 0x40 ? operation : operation & 0xc0) {
      case 0x00: break;
      case 0x40: reached_ += operand; break;
      case 0x02: reached_ += take<std::uint8_t>(); break;
      case 0x03: reached_ += take<std::uint16_t>(); break;
      case 0x04: reached_ += take<std::uint32_t>(); break;
      case 0x0a: remembered_ = rule_; break;
      case 0x0b: rule_ = remembered_; break;
      case 0x0c: rule_.base_register = take_leb128(); [[fallthrough]];
      case 0x0e: rule_.base_offset = take_leb128(); break;
      case 0x0d: rule_.base_register = take_leb128(); break;
      case 0x2e: take_leb128(); break;  // the size of arguments
      case 0x80:                        // a register is saved
        if (const std::uint64_t words = take_leb128(); operand == frame_register) rule_.saved_frame_pointer = words;
        break;
      case 0xc0:  // and restored
        if (operand == frame_register) rule_.saved_frame_pointer = 0;
        break;
      default: return false;
    }
    return true;
  }

  const std::uintptr_t wanted_;
  std::uintptr_t reached_ = 0;
  const unsigned char* next_ = nullptr;
  FrameRule rule_;
  FrameRule remembered_;
};

std::optional<FrameRule> rule_at(const unsigned char* fde, std::uintptr_t offset_in_function) noexcept {
  return RuleFinder(offset_in_function).find(fde);
}

#else

/// The bits above these may hold a signature of the return address.
constexpr std::uintptr_t address_bits = (std::uintptr_t{1} << 48) - 1;

/// If the innermost function makes no call, its return address is in a register, and so its caller is left out.
std::optional<FrameRule> rule_at(const unsigned char* /*fde*/, std::uintptr_t /*offset_in_function*/) noexcept {
  return FrameRule{.base_register = frame_register, .base_offset = 16, .saved_frame_pointer = 2};
}

#endif

/// Gives zero where nothing is known.
using ReadWord = FunctionRef<std::uintptr_t(std::uintptr_t address)>;

/// For a frame pointer that no inner frame has saved: the first link to an outer frame with a return address above it.
std::uintptr_t guess_frame_pointer(ReadWord word_at, std::uintptr_t stack_pointer) noexcept {
  constexpr std::uintptr_t largest_frame = 16 << 10;
  for (std::uintptr_t at = stack_pointer; at < stack_pointer + largest_frame; at += 8) {
    FdeBases bases{};
    if (word_at(at) - at - 1 < 64 * largest_frame && find_fde(word_at(at + 8) - 1, &bases) != nullptr) {
      return at;
    }
  }
  return 0;
}

bool is_allocator(std::uintptr_t function) noexcept {
  const auto is = [function](auto* candidate) { return reinterpret_cast<std::uintptr_t>(candidate) == function; };
  return is(&malloc) || is(&calloc) || is(&realloc) || is(&free);
}

/// `at.instruction` is one past an address of the innermost function, as a return address is.
RemoteStack walk_stack(Registers at, ReadWord word_at) noexcept {
  RemoteStack stack;
  while (at.instruction != 0) {
    FdeBases bases{};
    const unsigned char* const fde = find_fde(at.instruction - 1, &bases);
    if (fde == nullptr || !stack.trace.add(at.instruction - 1)) break;
    stack.is_in_allocator |= is_allocator(bases.function);
    const std::optional<FrameRule> rule = rule_at(fde, at.instruction - 1 - bases.function);
    if (!rule || (rule->base_register != stack_register && rule->base_register != frame_register)) break;
    const bool uses_frame_pointer = rule->base_register == frame_register;
    if (uses_frame_pointer && at.frame_pointer == 0) at.frame_pointer = guess_frame_pointer(word_at, at.stack_pointer);
    at.stack_pointer = (uses_frame_pointer ? at.frame_pointer : at.stack_pointer) + rule->base_offset;
    if (rule->saved_frame_pointer != 0) at.frame_pointer = word_at(at.stack_pointer - 8 * rule->saved_frame_pointer);
    at.instruction = word_at(at.stack_pointer - 8);
  }
  return stack;
}

}  // namespace

OwnMemory::OwnMemory() noexcept : file_(open("/proc/self/mem", O_RDONLY | O_CLOEXEC)) {}

std::size_t OwnMemory::read_bytes(std::uintptr_t address, std::span<char> target) const noexcept {
  const ssize_t count = pread(file_.get(), target.data(), target.size(), static_cast<off_t>(address));
  return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
}

Backtrace walk_copied_stack(Registers registers, std::uintptr_t base, std::string_view copy) noexcept {
  const auto word_at = [&](std::uintptr_t address) {
    std::uintptr_t word = 0;
    if (address - base < copy.size()) copy.copy(reinterpret_cast<char*>(&word), sizeof word, address - base);
    return word & address_bits;
  };
  ++registers.instruction;
  Backtrace trace = walk_stack(registers, word_at).trace;
  if (trace.empty()) trace.add(registers.instruction - 1);  // code that has no unwind table
  return trace;
}

RemoteStack walk_remote_stack(std::uintptr_t stack_pointer, std::uintptr_t instruction) noexcept {
  const OwnMemory memory;
  return walk_stack({instruction, stack_pointer, 0}, [&](std::uintptr_t address) -> std::uintptr_t {
    std::uintptr_t word = 0;
    return memory.read_bytes(address, {reinterpret_cast<char*>(&word), sizeof word}) == sizeof word
               ? word & address_bits
               : 0;
  });
}

}  // namespace dunlin::detail

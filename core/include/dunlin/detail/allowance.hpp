// A part of the process's memory budget, which is `Options::memory_budget`.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace dunlin::detail {

/// It only counts: whoever has it allocates the memory. The sizes that it takes are totals, and not increments. One
/// goroutine at a time may use it. sync/allowance.cpp has the rules.
class Allowance {
 public:
  /// So much is always granted, and is not counted.
  static constexpr std::size_t uncounted = std::size_t{16} << 10;

  /// What something that is still arriving will come to.
  struct Outlook {
    std::uint64_t least;
    std::uint64_t most;
  };

  /// The share of the budget that it comes out of.
  enum class Share : std::uint8_t { small, queued, gathering, reserved, finished };

  Allowance() noexcept = default;
  Allowance(Allowance&& other) noexcept : size_(std::exchange(other.size_, 0)), share_(other.share_) {}
  Allowance& operator=(Allowance&&) = delete;
  ~Allowance() { trim_to(0); }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// For bytes that are still arriving. It may park, but only once, after which it has room for the whole outlook. It
  /// fails with the context's error, or after ten seconds with `Errc::full`.
  [[nodiscard]] Result<> gather(const Context& ctx, std::size_t size, Outlook outlook) {
    return covers(size) ? Result<>() : gather_more(ctx, size, outlook);
  }
  /// The same for room that would only be useful. It does not park.
  [[nodiscard]] bool try_gather(std::size_t size) noexcept;

  /// For something that is about to be made. It parks and fails as `gather` does. Whoever has made a part and finds no
  /// room for more must drop that part before it calls this, or two such could wait for each other.
  [[nodiscard]] Result<> reserve(const Context& ctx, std::size_t size);
  /// The most that can be reserved, while others hold all that they may while they wait.
  [[nodiscard]] static std::size_t largest_reservation() noexcept { return budget() / 8 * 5; }

  /// For bytes that a peer sends unasked, and that wait for a reader who may be parked in `gather`.
  [[nodiscard]] bool try_queue(std::size_t size) noexcept;

  /// For bytes that are already in memory, and that the caller can drop. To `overdraw` is for when that would do harm.
  [[nodiscard]] bool try_hold(std::size_t size, bool overdraw = false) noexcept;
  /// For those that it cannot drop.
  void hold(std::size_t size) noexcept {
    if (!covers(size)) resize(size, Share::finished);
  }

  void trim_to(std::size_t size) noexcept {
    if (size < size_) resize(size, share_);
  }

  static void set_budget(std::size_t bytes) noexcept;
  [[nodiscard]] static std::size_t budget() noexcept;
  /// Of all of them.
  [[nodiscard]] static std::size_t total() noexcept;

 private:
  friend class Ledger;

  [[nodiscard]] bool covers(std::size_t size) const noexcept { return size <= uncounted || size <= size_; }
  Result<> gather_more(const Context& ctx, std::size_t size, Outlook outlook);
  void resize(std::size_t size, Share share) noexcept;

  std::size_t size_ = 0;
  Share share_ = Share::small;
};

}  // namespace dunlin::detail

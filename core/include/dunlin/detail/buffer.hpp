// A queue of bytes that is one pointer wide, so that an idle connection pays almost nothing for having one.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

namespace dunlin::detail {

/// Its memory comes from a per-thread cache, so a server in a steady state does not call malloc.
/// Moving a Buffer, and `consume`, leave its bytes where they are; `reserve` and `append` may move them.
class Buffer {
 public:
  struct Block {
    std::size_t capacity;
    std::size_t begin;
    std::size_t end;
    Block* next_free;

    char* bytes() noexcept { return reinterpret_cast<char*>(this + 1); }
  };

  Buffer() noexcept = default;
  Buffer(Buffer&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer taken(std::move(other));
    std::swap(block_, taken.block_);
    return *this;
  }
  ~Buffer() { reset(); }

  [[nodiscard]] std::size_t size() const noexcept { return block_ != nullptr ? block_->end - block_->begin : 0; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::string_view view() const noexcept {
    return block_ != nullptr ? std::string_view(block_->bytes() + block_->begin, size()) : std::string_view();
  }

  [[nodiscard]] std::span<char> span() noexcept { return {const_cast<char*>(view().data()), size()}; }

  /// The room behind the last byte. `commit` adds what was written there.
  [[nodiscard]] std::span<char> room() noexcept {
    if (block_ == nullptr) return {};
    return {block_->bytes() + block_->end, block_->capacity - block_->end};
  }
  void commit(std::size_t count) noexcept { block_->end += count; }

  /// Makes `room()` at least `count` bytes long.
  std::span<char> reserve(std::size_t count) {
    if (block_ == nullptr || room().size() < count) grow(count);
    return room();
  }

  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(reserve(bytes.size()).data(), bytes.data(), bytes.size());
    commit(bytes.size());
  }

  /// Drops the first `count` bytes.
  void consume(std::size_t count) noexcept {
    if (count != 0) block_->begin += count;
  }

  /// Moves as many bytes as fit to `target`, and says how many.
  std::size_t take(std::span<char> target) noexcept {
    const std::size_t count = view().copy(target.data(), target.size());
    consume(count);
    return count;
  }

  /// Drops every byte, and gives the memory back.
  void reset() noexcept {
    if (block_ != nullptr) recycle(std::exchange(block_, nullptr));
  }

  /// Frees what the calling thread's cache holds.
  static void trim_cache() noexcept;

 private:
  void grow(std::size_t count);
  static void recycle(Block* block) noexcept;

  Block* block_ = nullptr;
};

}  // namespace dunlin::detail

// Blocks come in powers of two. Each thread keeps the small ones that it frees, up to a bound: malloc's own thread
// cache holds seven of a size, and one poll can bring hundreds of requests.
#include <dunlin/detail/buffer.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "base/cpu.hpp"

namespace dunlin::detail {
namespace {

using Block = Buffer::Block;

constexpr std::size_t smallest_block = 256;
constexpr std::size_t cached_sizes = 9;  // up to 64 KiB
#ifdef DUNLIN_ASAN
constexpr std::size_t cached_bytes_per_size = 0;  // a cache would hide a use after free
#else
constexpr std::size_t cached_bytes_per_size = std::size_t{256} << 10;
#endif

struct Shelf {
  Block* first = nullptr;
  std::size_t bytes = 0;
};

// Trivially destructible, so that it still works for a Buffer that is destroyed late in the life of its thread.
struct Cache {
  std::array<Shelf, cached_sizes> shelves;
  std::size_t limit = 0;  // for each shelf; zero before the thread's first allocation and once it is ending
  bool was_opened = false;
};

DUNLIN_THREAD_LOCAL(cache, Cache);

DUNLIN_PER_THREAD void empty_cache() noexcept {
  for (Shelf& shelf : cache.value.shelves) {
    while (shelf.first != nullptr) ::operator delete(std::exchange(shelf.first, shelf.first->next_free));
    shelf.bytes = 0;
  }
}

void open_cache() noexcept {
  if (std::exchange(cache.value.was_opened, true)) return;
  cache.value.limit = cached_bytes_per_size;
  const auto close = [](void* /*nothing*/) {
    empty_cache();
    cache.value.limit = 0;
  };
  at_thread_exit(close, nullptr);
}

std::size_t shelf_index(std::size_t size) noexcept {
  return static_cast<std::size_t>(std::countr_zero(size / smallest_block));
}

DUNLIN_PER_THREAD Block* allocate(std::size_t capacity) {
  const std::size_t size = std::bit_ceil(std::max(capacity + sizeof(Block), smallest_block));
  void* memory = nullptr;
  if (const std::size_t index = shelf_index(size);
      index < cached_sizes && cache.value.shelves[index].first != nullptr) {
    Shelf& shelf = cache.value.shelves[index];
    memory = std::exchange(shelf.first, shelf.first->next_free);
    shelf.bytes -= size;
  } else {
    open_cache();
    memory = ::operator new(size);
  }
  return ::new (memory) Block{.capacity = size - sizeof(Block), .begin = 0, .end = 0, .next_free = nullptr};
}

DUNLIN_PER_THREAD void deallocate(Block* block) noexcept {
  const std::size_t size = block->capacity + sizeof(Block);
  const std::size_t index = shelf_index(size);
  if (index >= cached_sizes || cache.value.shelves[index].bytes + size > cache.value.limit) {
    ::operator delete(block);
    return;
  }
  Shelf& shelf = cache.value.shelves[index];
  block->next_free = std::exchange(shelf.first, block);
  shelf.bytes += size;
}

}  // namespace

void Buffer::trim_cache() noexcept {
  empty_cache();
}

void Buffer::recycle(Block* block) noexcept {
  deallocate(block);
}

void Buffer::grow(std::size_t count) {
  const std::string_view bytes = view();
  // Sliding the bytes down is paid for by the consumed ones that it reclaims, so appending stays linear.
  const bool slide = block_ != nullptr && block_->begin >= bytes.size() && block_->capacity - bytes.size() >= count;
  Block* block = slide ? block_ : allocate(bytes.size() + std::max(count, bytes.size() / 2));
  bytes.copy(block->bytes(), bytes.size());
  block->begin = 0;
  block->end = bytes.size();
  if (!slide) reset();
  block_ = block;
}

}  // namespace dunlin::detail

// A channel, with the type of its values erased.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/defer.hpp>
#include <dunlin/detail/wait_queue.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

namespace dunlin::detail {

class Channel;

struct ElementType {
  std::size_t size;
  std::size_t alignment;
  bool is_trivial;  // to copy its bytes is to move it
  /// Constructs at `to`. `move` leaves `from` to its owner, and `relocate` destroys it.
  void (*move)(void* to, void* from) noexcept;
  void (*relocate)(void* to, void* from) noexcept;
  void (*destroy)(void* value) noexcept;
};

template <class T>
inline constexpr ElementType element_type_of = {
    .size = sizeof(T),  // NOLINT(bugprone-sizeof-expression): T may be a pointer
    .alignment = alignof(T),
    .is_trivial = std::is_trivially_copyable_v<T> && std::is_trivially_move_constructible_v<T>,
    .move = [](void* to, void* from) noexcept { ::new (to) T(std::move(*static_cast<T*>(from))); },
    .relocate =
        [](void* to, void* from) noexcept {
          ::new (to) T(std::move(*static_cast<T*>(from)));
          std::destroy_at(static_cast<T*>(from));
        },
    .destroy = [](void* value) noexcept { std::destroy_at(static_cast<T*>(value)); },
};

/// How a send or a receive went.
enum class Transfer : std::uint8_t { none, done, closed };

struct ChannelWaiter : Waiter {
  void* value = nullptr;               // a sender's value, or a receiver's Landing
  Transfer transfer = Transfer::none;  // written by whoever claims the Parker
};

/// Room for a value that a receive constructs.
template <class T>
union Landing {
  Landing() noexcept {}  // NOLINT(modernize-use-equals-default): that would be deleted
  Landing(const Landing& /*empty*/) noexcept {}
  Landing& operator=(const Landing&) = delete;
  ~Landing() {}  // NOLINT(modernize-use-equals-default)

  /// As an optional or a Result.
  template <class Holder>
  Holder take() {
    const Defer destroy([this] { std::destroy_at(std::addressof(value)); });
    return Holder(std::in_place, std::move(value));
  }

  T value;
};

std::shared_ptr<Channel> make_channel(const ElementType& type, std::size_t capacity);

// A null channel is never ready. These give `Transfer::none` if they would have to wait, or if the context ends.
Transfer try_send_to(Channel* channel, void* value) noexcept;
Transfer try_receive_from(Channel* channel, void* landing) noexcept;
Transfer send_to(Channel* channel, void* value, const Context& ctx) noexcept;
Transfer receive_from(Channel* channel, void* landing, const Context& ctx) noexcept;

void close_channel(Channel* channel);
std::size_t size_of(Channel* channel) noexcept;
std::size_t capacity_of(const Channel* channel) noexcept;

[[noreturn]] void panic_on_closed_send();

struct ChanAccess {
  template <class End>
  static const std::shared_ptr<Channel>& channel(const End& end) noexcept {
    return end.channel_;
  }

  template <class End>
  static End make(std::shared_ptr<Channel> channel) noexcept {
    return End(std::move(channel));
  }
};

}  // namespace dunlin::detail

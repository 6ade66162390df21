#include "poll/descriptor.hpp"

#include "poll/epoll_set.hpp"

namespace dunlin::detail {

Descriptor::Descriptor(int owned_fd) noexcept : fd(owned_fd) {}
Descriptor::~Descriptor() = default;

void Descriptor::finish() noexcept {
  const int number = fd;
  if (const EpollSet::Shared set = std::move(home)) {
    set->retire(*this);
  } else {
    disown();
  }
  close_descriptor(number);
}

}  // namespace dunlin::detail

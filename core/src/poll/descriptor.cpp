#include "poll/descriptor.hpp"

#include <unistd.h>

#include "poll/epoll_set.hpp"

namespace dunlin::detail {

void Descriptor::finish() noexcept {
  const int number = fd;
  if (const std::shared_ptr<EpollSet> set = std::move(home)) {
    set->retire(*this);
  } else {
    disown();
  }
  ::close(number);
}

}  // namespace dunlin::detail

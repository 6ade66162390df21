#pragma once

#include <dunlin/detail/list.hpp>
#include <dunlin/detail/spin_lock.hpp>

namespace dunlin::detail {

class Parker;

/// A place in a queue. It lives on the stack of whoever waits, who takes it off again unless the queue woke it.
struct Waiter : ListNode<Waiter> {
  Parker* parker = nullptr;
};

using WaitQueue = List<Waiter>;

}  // namespace dunlin::detail

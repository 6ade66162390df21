#include "library.hpp"

#include <mutex>

namespace library {
namespace {

std::recursive_mutex mutex;
thread_local int current_user = 0;

}  // namespace

void visit_under_lock(const std::function<void()>& visit) {
  const std::scoped_lock lock(mutex);
  visit();
}

void set_user(int id) {
  current_user = id;
}

int user() {
  return current_user;
}

}  // namespace library

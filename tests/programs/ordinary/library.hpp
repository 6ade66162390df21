// A shared library that knows nothing of dunlin.
#pragma once

#include <functional>

namespace library {

/// Calls `visit` under a recursive lock.
void visit_under_lock(const std::function<void()>& visit);

/// These keep it in a thread-local.
void set_user(int id);
int user();

}  // namespace library

#include "base/late_thread_locals.hpp"

#include <cstdint>

#include "base/held_locks.hpp"
#include "base/next_symbol.hpp"

namespace dunlin::detail {
namespace {

constinit std::atomic<std::size_t> first_watched_module{SIZE_MAX};

const TlsVariable& any_late_variable() {
  static const auto* const any = new TlsVariable{.initial = "", .name = "a thread_local of a library from dlopen"};
  return *any;
}

}  // namespace

void watch_late_thread_locals() {
  first_watched_module.store(first_late_tls_module(), std::memory_order_relaxed);
}

const TlsVariable* late_thread_local_in(unsigned locks) noexcept {
  return (locks & late_use) != 0 ? &any_late_variable() : nullptr;
}

}  // namespace dunlin::detail

/// The argument begins with the module's number. Some compilers for x86 make this call with the stack out of line.
#ifdef __x86_64__
#define DUNLIN_ALIGNS_STACK [[gnu::force_align_arg_pointer]]
#else
#define DUNLIN_ALIGNS_STACK
#endif
// NOLINTNEXTLINE(readability-*): the ABI's name
DUNLIN_INTERPOSE DUNLIN_ALIGNS_STACK void* __tls_get_addr(const std::size_t* module) noexcept {
  using namespace dunlin::detail;
  if (*module >= first_watched_module.load(std::memory_order_relaxed)) held_locks() |= late_use;
  return DUNLIN_NEXT(__tls_get_addr)(module);
}

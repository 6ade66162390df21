#include "task/panic.hpp"

#include <dunlin/detail/log.hpp>
#include <dunlin/detail/recover.hpp>

#include <cxxabi.h>
#include <boost/core/demangle.hpp>

#include <cstdlib>

#include "sched/runtime_call.hpp"
#include "sched/spawn.hpp"

namespace dunlin::detail {
namespace {

/// "type: what" of the exception that is being handled.
std::string describe_current_exception() {
  const std::type_info* type = abi::__cxa_current_exception_type();
  std::string name = type != nullptr ? boost::core::demangle(type->name()) : "a foreign exception";
  try {
    throw;
  } catch (const std::exception& exception) {
    return fmt::format("{}: {}", name, printable(exception.what()));
  } catch (const char* text) {
    return fmt::format("{}: {}", name, printable(text != nullptr ? text : ""));
  } catch (const Error& error) {
    return fmt::format("{}: {}", name, printable(error.message()));
  } catch (...) {
    return name;
  }
}

}  // namespace

Hibernator* run_user_code(Goroutine& goroutine) noexcept {
  try {
    return goroutine.run(goroutine.closure.data());
  } catch (...) {
    const std::source_location site = goroutine.site.load(std::memory_order_relaxed);
    const Panic panic{
        .exception = std::current_exception(),
        .spawn_site = site,
        .report =
            fmt::format("panic in goroutine {}, started at {}:{}: {}", goroutine.id.load(std::memory_order_relaxed),
                        site.file_name(), site.line(), describe_current_exception()),
    };
    const auto& on_panic = goroutine.scheduler.config().options.on_panic;
    if (!on_panic) {
      log_line(panic.report);
      std::abort();
    }
    goroutine.scheduler.count_panic();
    on_panic(panic);
    return nullptr;
  }
}

Result<> recover(FunctionRef<void()> fn, FunctionRef<std::string()> where) {
  try {
    fn();
    return {};
  } catch (...) {
    const std::string description = describe_current_exception();
    log("panic in {}: {}", printable(where()), description);
    if (Scheduler* scheduler = current_scheduler()) scheduler->count_panic();
    return fail(Errc::panicked, "panic: " + description);
  }
}

void count_connection_error() noexcept {
  const RuntimeCall call;
  if (call.goroutine() != nullptr) bump(call.processor().counters().connection_errors);
}

}  // namespace dunlin::detail

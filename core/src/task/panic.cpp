#include "task/panic.hpp"

#include <dunlin/core/blocking.hpp>
#include <dunlin/detail/recover.hpp>

#include <cxxabi.h>

#include <boost/core/demangle.hpp>
#include <cstdlib>
#include <thread>

#include "base/runtime_log.hpp"
#include "sched/incidents.hpp"
#include "sched/runtime_call.hpp"
#include "sched/spawn.hpp"
#include "sync/admission.hpp"
#include "task/throw_trace.hpp"

namespace dunlin::detail {
namespace {

/// "type: what".
std::string describe(const std::exception_ptr& exception) {
  if (!exception) return "an exception that is not a C++ exception";
  std::string name = boost::core::demangle(exception.__cxa_exception_type()->name());
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return fmt::format("{}: {}", name, printable(error.what()));
  } catch (const char* text) {
    return fmt::format("{}: {}", name, printable(text != nullptr ? text : ""));
  } catch (const std::string& text) {
    return fmt::format("{}: {}", name, printable(text));
  } catch (const Error& error) {
    return fmt::format("{}: {}", name, printable(error.explain()));
  } catch (...) {
    return name;
  }
}

std::string frames_of(const Thrown& thrown) {
  return thrown.trace ? thrown.trace->describe() : "";
}

std::string report_of(const Goroutine& goroutine, const Thrown& thrown) {
  const std::source_location site = goroutine.site.load(std::memory_order_relaxed);
  return fmt::format("panic in goroutine {}, started at {}:{}: {}{}", goroutine.id.load(std::memory_order_relaxed),
                     site.file_name(), site.line(), describe(thrown.exception), frames_of(thrown));
}

/// Its frame is large, and would be on every stack.
[[gnu::noinline]] Hibernator* run_and_recover(Goroutine& goroutine) noexcept {
  Hibernator* hibernator = nullptr;
  const Thrown thrown = catch_thrown([&] { hibernator = goroutine.run(); });
  if (thrown) {
    goroutine.scheduler.count_panic();
    goroutine.scheduler.config().options.on_panic({
        .exception = thrown.exception,
        .spawn_site = goroutine.site.load(std::memory_order_relaxed),
        .report = blocking([&] { return report_of(goroutine, thrown); }),
    });
  }
  return hibernator;
}

}  // namespace

Hibernator* run_user_code(Goroutine& goroutine) noexcept {
  admit(goroutine);
  return goroutine.scheduler.config().options.on_panic ? run_and_recover(goroutine) : run_or_abort(goroutine);
}

void report_fatal_panic(const Thrown& thrown) noexcept {
  const RuntimeCall call;
  // On a thread of its own, because this stack may be small and every extra M may be busy.
  std::thread([&] { write_last_words(report_of(*call.goroutine(), thrown)); }).join();
  std::abort();
}

Error error_of_panic(const Thrown& thrown) {
  return {Errc::panicked, "panic: " + describe(thrown.exception)};
}

void report_panic(const Thrown& thrown, std::string_view where, const Context* ctx) {
  Scheduler::with_the_callers([](Scheduler& scheduler) { scheduler.count_panic(); });
  const std::string headline = fmt::format("panic in {}: {}", printable(where), describe(thrown.exception));
  if (const Machine* machine = Machine::current();
      keeps_incidents && machine != nullptr && machine->goroutine() != nullptr) {
    Incident incident = incident_of(*machine->goroutine());
    incident.kind = Incident::Kind::panic;
    incident.what = headline.substr(0, longest_relayed_message);
    if (thrown.trace) incident.stack = *thrown.trace;
    record_incident(std::move(incident));
  }
  if (is_news_here(thrown.trace ? thrown.trace->hash() : 0, headline, LogLevel::error)) {
    blocking([&] { log_entry({.text = headline + frames_of(thrown), .level = LogLevel::error, .context = ctx}); });
  }
}

Result<> recover(FunctionRef<void()> fn, FunctionRef<std::string()> where, const Context* ctx) {
  const Thrown thrown = catch_thrown(fn);
  if (!thrown) [[likely]]
    return {};
  report_panic(thrown, where(), ctx);
  return fail(error_of_panic(thrown));
}

void count_connection_error() noexcept {
  const RuntimeCall call;
  if (call.goroutine() != nullptr) bump(call.processor().counters().connection_errors);
}

}  // namespace dunlin::detail

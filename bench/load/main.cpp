// dunlin-load: an HTTP load tester for up to millions of connections.
#include <dunlin/core.hpp>

#include <cstdio>

#include "conductor.hpp"
#include "merge.hpp"

using namespace load_tester;

namespace {

constexpr int had_errors = 1;
constexpr int could_not_run = 2;
constexpr int was_interrupted = 130;

int complain(const Error& error) {
  write_log("dunlin-load: {}", error);
  return could_not_run;
}

Result<> print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return {};
  return fail(Error(static_cast<std::errc>(errno)).wrap("write the report"));
}

/// Returns the exit status.
int publish(const Context& ctx, const Flags& flags, const Report& report) {
  int status = report.tally->errors() != 0 ? had_errors : report.interrupted ? was_interrupted : 0;
  if (!flags.html.empty()) {
    const Result<> written = file::write(ctx.without_cancel(), flags.html, to_html(report));
    if (!written) status = complain(written.error());
  }
  const Result<> printed = print(flags.json ? to_json(report) : to_text(report));
  return printed ? status : complain(printed.error());
}

int run_test(const Context& ctx, const Plan& plan, Crew& crew) {
  const Report report = conduct(ctx, plan, crew);
  const int status = publish(ctx, plan.flags, report);
  if (plan.flags.hold && report.tally->connections != 0) ctx.wait();
  return status;
}

int run_merge(const Flags& flags) {
  const Result<std::vector<Report>> reports = read_reports(flags.merge);
  if (!reports) return complain(reports.error());
  if (!flags.quiet) write_log("reports merged: {}", reports->size());
  return run({.procs = 1, .poller = Poller::epoll},
             [&](const Context& ctx) { return publish(ctx, flags, merge(*reports)); });
}

}  // namespace

int main(int argc, char** argv) {
  auto flags = parse_flags(argc, argv);
  if (!flags) return flags.error();
  if (!flags->merge.empty()) return run_merge(*flags);

  // The workers are forked between two runtimes, while there is only one thread.
  Result<Plan> plan;
  const int status = run([&](const Context& ctx) {
    plan = make_plan(ctx, *std::move(flags));
    return ctx.done() ? was_interrupted : !plan ? complain(plan.error()) : 0;
  });
  if (status != 0) return status;

  const Result<std::unique_ptr<Crew>> crew = Crew::start(*plan);
  if (!crew) return complain(crew.error());
  return run({.procs = 1}, [&](const Context& ctx) { return run_test(ctx, *plan, **crew); });
}

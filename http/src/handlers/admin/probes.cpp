#include "handlers/admin/probes.hpp"

#include <dunlin/core/log.hpp>
#include <dunlin/core/stats.hpp>
#include <dunlin/http/json.hpp>
#include <dunlin/http/number.hpp>

#include <unistd.h>

#include <boost/json/parse.hpp>

#include "core/internal/workers.hpp"
#include "handlers/admin/colleagues.hpp"
#include "handlers/admin/live_state.hpp"
#include "handlers/admin/profile_formats.hpp"

namespace dunlin::http::detail {
namespace {

constexpr int longest_profile_seconds = 300;

constexpr std::string_view pprof_index = R"(Read these with `go tool pprof URL`:
  profile?seconds=30   CPU time
  block?seconds=10     time spent waiting
  goroutine            every goroutine
Open this in Perfetto:
  trace?seconds=2      the scheduler's events, in this process
)";

Result<std::string> answer_question(const Context& until, std::string_view question) {
  static auto* const state = new LiveState;  // a colleague may ask while the process exits
  if (question == "state") return http::json(state->read()).body;
  if (question == "dump") return (count_workers() > 1 ? fmt::format("process {}\n", getpid()) : "") + dump_goroutines();
  if (question == "goroutine") return pack_profile(profile_goroutines());
  if (question == "block") return pack_profile(profile_waits(until));
  const Profile profile = DUNLIN_TRY(profile_cpu(until));
  return pack_profile(profile);
}

Result<Duration> length_in(const http::Request& request, int usual, int most = longest_profile_seconds) {
  const std::optional<std::string_view> given = request.query("seconds");
  const int seconds = given ? DUNLIN_TRY(http::parse_number("seconds", *given, 1, most)) : usual;
  return std::chrono::seconds(seconds);
}

std::unexpected<Error> unless_busy(const Error& error) {
  return error == Errc::full ? http::fail(409, error.message()) : dunlin::fail(error);
}

Result<Profile> gather_profile(const http::Request& request, ProfileKind kind, Duration length) {
  constexpr std::array questions = {"cpu", "block", "goroutine"};
  const Result<std::vector<std::string>> answers =
      ask_all_workers(request.context(), questions.at(std::to_underlying(kind)), length);
  if (!answers) return unless_busy(answers.error());
  DUNLIN_TRY(request.context().check());  // or a profile that was cut short would pass for a whole one
  if (answers->size() < count_workers()) {
    return http::fail(503, fmt::format("only {} of {} workers answered in time", answers->size(), count_workers()));
  }
  Profile sum;
  for (const std::string& each : *answers) add_packed_profile(each, sum);
  return sum;
}

http::Response download(std::string_view name, std::string body) {
  return {.headers = {{"Content-Type", "application/octet-stream"},
                      {"Content-Disposition", fmt::format("attachment; filename={}", name)},
                      {"Cache-Control", "no-store"}},
          .body = std::move(body)};
}

Result<http::Response> send_pprof(ProfileKind kind, int usual_seconds, http::Request& request) {
  const Duration length = kind == ProfileKind::goroutine ? 0s : DUNLIN_TRY(length_in(request, usual_seconds));
  const Profile profile = DUNLIN_TRY(gather_profile(request, kind, length));
  std::string body;
  run_on_own_thread([&] { body = to_pprof(profile, kind, length); });
  return download("profile.pb", std::move(body));
}

Result<http::Response> send_flame(ProfileKind kind, http::Request& request) {
  const Duration length = DUNLIN_TRY(length_in(request, 3));
  const Profile profile = DUNLIN_TRY(gather_profile(request, kind, length));
  boost::json::array stacks;
  run_on_own_thread([&] { stacks = to_flame_stacks(profile); });
  return http::json({{"seconds", length / 1s}, {"stacks", std::move(stacks)}});
}

Result<http::Response> send_timeline(http::Request& request) {
  const Duration length = DUNLIN_TRY(length_in(request, 2, 30));
  Result<std::string> events = record_scheduler(request.context().with_timeout(length));
  if (!events) return unless_busy(events.error());
  return download("scheduler.json", *std::move(events));
}

Result<http::Response> send_dump(http::Request& request) {
  const std::vector<std::string> dumps = DUNLIN_TRY(ask_all_workers(request.context(), "dump"));
  std::string text;
  for (const std::string& each : dumps) text.append(text.empty() ? "" : "\n").append(each);
  if (dumps.size() < count_workers())
    text += fmt::format("\nonly {} of {} workers answered in time\n", dumps.size(), count_workers());
  return http::text(std::move(text));
}

Result<http::Response> send_state(const boost::json::array& actions, http::Request& request) {
  const std::vector<std::string> answers = DUNLIN_TRY(ask_all_workers(request.context(), "state"));
  boost::json::object state = boost::json::parse(answers.front()).as_object();
  boost::json::array others;
  for (const std::string& each : std::span(answers).subspan(1)) others.push_back(boost::json::parse(each));
  state["others"] = std::move(others);
  state["workers"] = count_workers();
  state["actions"] = actions;
  state["log_level"] = to_string(log_level());
  return http::json(state);
}

// A page of another origin cannot send a PUT without a preflight.
Result<http::Response> change_log_level(http::Request& request) {
  const std::string_view name = DUNLIN_TRY(request.body());
  const Result<LogLevel> level = parse_log_level(name);
  if (!level) return http::fail(400, level.error().message());
  set_log_level(*level);
  return http::text(fmt::format("{}\n", to_string(*level)));
}

}  // namespace

void add_probes(http::Router& routes, const boost::json::array& actions) {
  keep_incidents();
  answer_colleagues_with(answer_question);
  routes.get("/state", std::bind_front(send_state, actions)).get("/goroutines", send_dump);
  routes.get("/flame/cpu", std::bind_front(send_flame, ProfileKind::cpu));
  routes.get("/flame/block", std::bind_front(send_flame, ProfileKind::block));
  routes.get("/pprof/", [](http::Request& /*request*/) { return http::text(std::string(pprof_index)); });
  routes.get("/pprof/profile", std::bind_front(send_pprof, ProfileKind::cpu, 30));
  routes.get("/pprof/block", std::bind_front(send_pprof, ProfileKind::block, 10));
  routes.get("/pprof/goroutine", std::bind_front(send_pprof, ProfileKind::goroutine, 0));
  routes.get("/pprof/trace", send_timeline);
  routes.get("/log-level",
             [](http::Request& /*request*/) { return http::text(fmt::format("{}\n", to_string(log_level()))); });
  routes.put("/log-level", change_log_level);
}

}  // namespace dunlin::http::detail

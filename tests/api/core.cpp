#include <dunlin/simulation.hpp>
#include <dunlin/test.hpp>

#include "api/pin.hpp"

namespace test::api {

int count_of();
int take(std::optional<int>);

static_assert(std::same_as<Result<int>, std::expected<int, Error>> && std::same_as<Result<>, Result<void>>);
static_assert(std::same_as<Duration, std::chrono::nanoseconds>);
static_assert(std::to_underlying(Errc::canceled) == 1 && std::to_underlying(Errc::panicked) == 8);
static_assert(std::array{Errc::deadline_exceeded, Errc::eof, Errc::closed, Errc::full, Errc::empty, Errc::too_large} ==
              std::array{Errc{2}, Errc{3}, Errc{4}, Errc{5}, Errc{6}, Errc{7}});
PIN(fail(Errc::eof), std::unexpected<Error>);
PIN(fail(std::errc::io_error, "why"), std::unexpected<Error>);
PIN(fail(std::error_code()), std::unexpected<Error>);
PIN(a<Error>().code(), std::error_code);
PIN(make_error_code(Errc::eof), std::error_code);
PIN(a<Error>().message(), std::string);
PIN(a<Error>().wrap("what"), Error);
PIN(a<Error>() == Errc::eof, bool);
PIN(a<Error>() == std::errc::io_error, bool);

PIN(run(routine), int);
PIN(run(count_of), int);
PIN(run({.procs = 1}, task), int);
PIN(run_test(task), Result<>);
PIN(run_test({.fake_clock = true}, routine), Result<>);
PIN(go(routine), void);
PIN(go({.stack_size = 1}, routine), void);
PIN(a<Runtime>().go(routine), void);
PIN(yield(), void);
PIN(sleep(1s), void);
PIN(sleep(context(), 1s), Result<>);
PIN(now(), std::chrono::steady_clock::time_point);
PIN(process_index(), Size);
PIN(report_ready(), void);
PIN(a<Runtime>().block_on(job), Result<int>);
PIN(blocking(context(), count_of), Result<int>);
PIN(a<Runtime>().context(), Context);
PIN(a<Runtime>().stats(), Stats);
PIN(stats(), Stats);
PIN(blocking(count_of), int);
PIN(dump_goroutines(), std::string);
PIN(signals({1, 2}), Receiver<int>);
PIN(parse_poller("auto"), Result<Poller>);
PIN(to_string(Poller::automatic), Text);
PIN(to_string(Poller::io_uring), Text);
PIN(to_string(Poller::epoll), Text);
PIN(set_log_sink(LogSink()), void);
PIN(flush_log(), void);
PIN(write_log("{}", 1), void);
PIN(LogEntry::Kind::message, LogEntry::Kind);
PIN(LogEntry::Kind::access, LogEntry::Kind);
PIN(LogEntry::Kind::program, LogEntry::Kind);
PIN(log_level(), LogLevel);
PIN(set_log_level(LogLevel::debug), void);
PIN(parse_log_level(to_string(LogLevel::debug)), Result<LogLevel>);
PIN(set_log_format(LogFormat::json), void);
PIN(DUNLIN_LOG(context(), debug, "text", {"name", 1}), void);
PIN(context().value(request_id_key), const std::string*);
PIN(trace::Span(context(), "name", {{"name", 1}}, trace::Kind::client).is_recording(), bool);
PIN(trace::set(a<trace::Span>(), {{"name", 1}}), void);
PIN(trace::fail(context(), a<Error>()), void);
PIN(trace::id(context()), std::string);
PIN(trace::is_on(), bool);
PIN(trace::resume(context(), trace::carrier(context())), Context);
PIN(AfterFunc(context(), routine).stop(), bool);
PIN(Defer(routine), Defer<void (*)()>);
PIN(a<Local<int>>().get(), int&);
PIN(*a<Local<int>>(), int&);
PIN(a<const PerThread<int>>().get(), int&);
PIN(*PerThread<int>([] { return 1; }), int&);
static_assert(std::default_initializable<ThreadPin> && std::constructible_from<Runtime, Options>);

PIN(context().with_deadline(now()), Context);
PIN(context().with_timeout(1s), Context);
PIN(context().without_cancel(), Context);
PIN(context().with_value(a<Key<int>>(), 1), Context);
PIN(context().with_cancel(), CancelContext);
PIN(context().value(a<Key<int>>()), const int*);
PIN(context().done(), bool);
PIN(context().check(), Result<>);
PIN(context().cause(), Result<>);
PIN(context().deadline(), std::optional<TimePoint>);
PIN(context().wait(), void);
PIN(a<CancelContext>().cancel(), void);
PIN(a<CancelContext>().cancel(Errc::eof), void);
PIN(Key<int>("name").name(), Text);
static_assert(!std::constructible_from<Key<int>, std::string>);

PIN(a<Sender<int>>().send(1), void);
PIN(a<Sender<int>>().close(), void);
PIN(a<Sender<int>>().send(context(), 1), Result<>);
PIN(a<Sender<int>>().try_send(1), Result<>);
PIN(a<Receiver<int>>().recv(), std::optional<int>);
PIN(a<Receiver<int>>().recv(context()), Result<int>);
PIN(a<Receiver<int>>().try_recv(), Result<int>);
PIN(Chan<int>(8).size(), Size);
PIN(Chan<int>().capacity(), Size);
static_assert(std::convertible_to<Chan<int>, Sender<int>> && std::convertible_to<Chan<int>, Receiver<int>>);
static_assert(std::copyable<Chan<std::unique_ptr<int>>> && std::ranges::input_range<Receiver<std::unique_ptr<int>>>);
PIN(select(on_recv(a<Chan<int>>(), take), on_send(a<Chan<int>>(), 1, count_of).when(true), otherwise(count_of)), int);
PIN(select(on_timeout(1s, count_of), on_done(context(), count_of), on_tick(a<Ticker>(), count_of)), int);
PIN(select(a<std::vector<Case<int>>>()), int);

PIN(a<WaitGroup>().go(routine), void);
PIN(a<WaitGroup>().add(2), void);
PIN(a<WaitGroup>().done(), void);
PIN(a<WaitGroup>().count(), std::int64_t);
PIN(a<WaitGroup>().wait(), void);
PIN(ErrGroup(context(), {.limit = 1}).go(task), void);
PIN(a<WaitGroup>().wait(context()), Result<>);
PIN(a<ErrGroup>().wait(), Result<>);
PIN(a<ErrGroup>().try_go(task), bool);
PIN(a<ErrGroup>().context(), Context);
PIN(a<WorkerPool>().submit(context(), task), Result<>);
PIN(a<WorkerPool>().try_submit(task), Result<>);
PIN(WorkerPool({.workers = 1}).stop(context()), Result<>);
PIN(a<WorkerPool>().call(context(), job), Result<int>);
PIN(a<WorkerPool>().try_call(context(), job), Result<int>);
PIN(a<WorkerPool>().stats(), WorkerPoolStats);

PIN(a<Mutex>().lock(), void);
PIN(a<Mutex>().unlock(), void);
PIN(a<RWMutex>().lock(), void);
PIN(a<RWMutex>().unlock(), void);
PIN(a<RWMutex>().lock_shared(), void);
PIN(a<RWMutex>().unlock_shared(), void);
PIN(a<Mutex>().lock(context()), Result<>);
PIN(a<RWMutex>().lock(context()), Result<>);
PIN(a<RWMutex>().lock_shared(context()), Result<>);
PIN(a<Cond>().wait(context(), a<Mutex>()), Result<>);
PIN(a<Cond>().wait(context(), a<Mutex>(), count_of), Result<>);
PIN(a<Mutex>().try_lock(), bool);
PIN(a<RWMutex>().try_lock(), bool);
PIN(a<RWMutex>().try_lock_shared(), bool);
PIN(Semaphore(2).try_acquire(2), bool);
PIN(RateLimiter({.burst = 2}).try_acquire(2), bool);
PIN(a<Cond>().wait(a<Mutex>()), void);
PIN(a<Cond>().notify_one(), void);
PIN(a<Cond>().notify_all(), void);
PIN(a<Once>().call(routine), void);
PIN(a<Semaphore>().acquire(), void);
PIN(a<Semaphore>().release(2), void);
PIN(a<RateLimiter>().acquire(), void);
PIN(Ticker(1s).wait(), void);
PIN(a<Ticker>().reset(1s), void);
PIN(a<Semaphore>().acquire(context(), 2), Result<>);
PIN(a<RateLimiter>().acquire(context(), 2), Result<>);
PIN(a<Ticker>().wait(context()), Result<>);
PIN(a<Ticker>().next(), TimePoint);

static_assert(MoveOnly<file::File>);
PIN(file::open(context(), "a", {.write = true}), Result<file::File>);
PIN(file::create(context(), "a"), Result<file::File>);
PIN(file::read(context(), "a", {.max_size = 1}), Result<std::string>);
PIN(file::write(context(), "a", "bytes"), Result<>);
PIN(file::replace(context(), "a", "bytes"), Result<>);
PIN(file::rename(context(), "a", "b"), Result<>);
PIN(file::remove(context(), "a"), Result<>);
PIN(file::create_directories(context(), "a"), Result<>);
PIN(file::stat(context(), "a"), Result<file::Info>);
PIN(a<file::File>().stat(context()), Result<file::Info>);
PIN(file::list(context(), "a"), Result<std::vector<file::Entry>>);
PIN(a<file::File>().read(context(), Bytes()), Result<Size>);
PIN(a<file::File>().read_at(context(), 0, Bytes()), Result<Size>);
PIN(a<file::File>().write(context(), "bytes"), Result<>);
PIN(a<file::File>().write_at(context(), 0, "bytes"), Result<>);
PIN(a<file::File>().truncate(context(), 0), Result<>);
PIN(a<file::File>().sync(context()), Result<>);
PIN(a<file::File>().close(context()), Result<>);
PIN(a<file::File>().position(), std::uint64_t);
PIN(a<file::File>().seek(0), void);

PIN(metrics::registry().counter("name", "help", {.labels = {"a"}}), metrics::Counter);
PIN(a<metrics::Counter>().with({"x"}), metrics::Counter);
PIN(metrics::Registry().gauge("name", "help"), metrics::Gauge);
PIN(a<metrics::Gauge>().with({"x"}), metrics::Gauge);
PIN(metrics::registry().histogram("name", "help", {.buckets = {1}}), metrics::Histogram);
PIN(a<metrics::Histogram>().with({"x"}), metrics::Histogram);
PIN(metrics::registry().counter_function("name", "help", count_of), void);
PIN(metrics::registry().gauge_function("name", "help", count_of), void);
PIN(metrics::registry().text(), std::string);
PIN(metrics::registry().summed_text(), std::string);
PIN(a<metrics::Counter>().add(), void);
PIN(a<metrics::Counter>().add(2, {"x"}), void);
PIN(a<metrics::Gauge>().add(1), void);
PIN(a<metrics::Gauge>().set(1, {"x"}), void);
PIN(a<metrics::Histogram>().observe(1, {"x"}), void);
PIN(a<metrics::Counter>().value(), double);
PIN(a<metrics::Gauge>().value({"x"}), double);
PIN(a<metrics::Histogram>().total(), metrics::Distribution);

static_assert(MoveOnly<Future<int>>);
PIN(async(context(), job).wait(), Result<int>);
PIN(async(context(), routine).wait(), Result<>);
PIN(a<Error>().with_detail(1).caused_by(Errc::eof).find_detail<int>(), const int*);
PIN(a<Error>().cause(), const Error*);
PIN(a<Error>().explain(), std::string);
PIN(write_log(context(), LogLevel::info, "a", {{"b", 1}}), void);
PIN(is_utf8(scrub_utf8("a")), bool);

PIN(simulate({.seeds = 1, .first_seed = 1, .time_limit = 1s, .max_steps = 1, .timeout = 1s}, task),
    Result<SimulationReport>);
PIN(a<SimulationReport>().seeds + a<SimulationReport>().events + a<SimulationReport>().fingerprint, std::uint64_t);
PIN(a<FailedSeed>().seed + random_seed() + sim::seed() + sim::random(2), std::uint64_t);
PIN(sim::random(1s), Duration);
PIN((sim::host("a", task), sim::stop("a"), sim::crash("a"), sim::restart("a"), sim::settle()), void);
PIN((sim::partition("a", "b"), sim::partition_one_way("a", "b"), sim::heal("a", "b"), sim::heal()), void);
PIN((sim::set_latency(0s, 1s), sim::set_latency("a", "b", 0s, 1s), sim::lose_packets(0.5)), void);
PIN(sim::reset_connections("a", "b"), void);

}  // namespace test::api

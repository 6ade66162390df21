// ordinary-server MAX_THREADS [harmless]: handlers that are written as for a server with a thread for each request.
// Each answers "ok", or with what went wrong.

#include <dunlin/http.hpp>

#include <dlfcn.h>
#include <poll.h>
#include <unistd.h>

#include <condition_variable>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <regex>
#include <shared_mutex>

#include "library.hpp"

using namespace dunlin;

namespace {

using Answer = Result<http::Response>;

http::Response verdict(bool is_right) {
  return http::text(is_right ? "ok" : "wrong");
}

int id_of(const http::Request& req) {
  return std::stoi(std::string(req.query("id").value_or("1")));
}

std::atomic<std::size_t> most_threads;

/// Whether the caller wakes on the thread that it slept on.
bool naps_in_place() {
  const pid_t thread = gettid();
  sleep(2ms);
  most_threads = std::max(most_threads.load(), stats().threads);
  return gettid() == thread;
}

/// For the holder of a lock.
bool naps_alone() {
  static std::atomic<int> inside;
  const bool is_alone = ++inside == 1;
  const bool stayed = naps_in_place();
  --inside;
  return is_alone && stayed;
}

template <class Mutex>
http::Response hold(http::Request& /*req*/) {
  static Mutex mutex;
  const std::scoped_lock lock(mutex);
  return verdict(naps_alone());
}

void add_locks(http::Router& app) {
  app.get("/mutex", hold<std::mutex>).get("/recursive", hold<std::recursive_mutex>);
  app.get("/shared", hold<std::shared_mutex>);
  app.get("/library", [](http::Request&) {
    bool is_right = false;
    library::visit_under_lock([&] { is_right = naps_alone(); });
    return verdict(is_right);
  });
  app.get("/once", [](http::Request&) {
    static std::once_flag flag;
    static bool is_right = false;
    std::call_once(flag, [] { is_right = naps_alone(); });
    return verdict(is_right);
  });
  app.get("/static", [](http::Request&) {
    static const bool is_right = naps_alone();
    return verdict(is_right);
  });
  // The holder needs a goroutine that has no thread yet.
  app.get("/helped", [](http::Request& req) -> Answer {
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    DUNLIN_TRY(async(req.context(), [] { sleep(1ms); }).wait());
    return verdict(naps_alone());
  });
  app.get("/polled", [](http::Request&) {
    static std::mutex mutex;
    while (!mutex.try_lock()) usleep(1000);
    const std::scoped_lock lock(std::adopt_lock, mutex);
    return verdict(naps_alone());
  });
  app.get("/condition", [](http::Request&) {
    static std::mutex mutex;
    static std::condition_variable freed;
    static bool is_taken = false;
    std::unique_lock lock(mutex);
    freed.wait(lock, [] { return !std::exchange(is_taken, true); });
    lock.unlock();
    sleep(2ms);
    lock.lock();
    is_taken = false;
    freed.notify_one();
    return verdict(true);
  });
}

std::string& scratch() {
  thread_local std::string text;
  return text;
}

thread_local int current_user = 0;

/// On a thread that has done this before, it changes no byte of the thread-local itself.
http::Response fill_scratch(http::Request& req) {
  const auto letter = static_cast<char>('a' + id_of(req) % 26);
  scratch().assign(1000, letter);
  if (req.query("quick")) return verdict(true);
  naps_in_place();
  return verdict(scratch() == std::string(1000, letter));
}

[[gnu::noinline]] void fill_later(std::span<char> target, char letter) {
  sleep(2ms);
  std::ranges::fill(target, letter);
}

/// Parks until `count` requests are here, and says how many threads there were.
http::Response gather(http::Request& req) {
  static std::atomic<int> arrived;
  static std::atomic<std::size_t> threads;
  if (++arrived == id_of(req)) threads = stats().threads;
  while (threads == 0) sleep(5ms);
  return http::text(fmt::format("{}", threads.load()));
}

void add_thread_locals(http::Router& app) {
  app.get("/stream", [](http::Request& req) {
    return http::stream([letter = static_cast<char>('a' + id_of(req) % 26)](const Context& ctx, http::BodyWriter& out) {
      scratch().assign(6 << 20, letter);
      return out.write(ctx, scratch());
    });
  });
  app.get("/scratch", fill_scratch).get("/scratch-too", fill_scratch).get("/seldom", fill_scratch);
  app.get("/number", [](http::Request& req) {
    current_user = id_of(req) % 2;  // which half of the time is what it was
    naps_in_place();
    return verdict(current_user == id_of(req) % 2);
  });
  app.get("/address", [](http::Request& req) {
    thread_local std::array<char, 64> buffer;
    const auto letter = static_cast<char>('a' + id_of(req) % 26);
    fill_later(buffer, letter);
    sleep(2ms);
    return verdict(std::ranges::count(buffer, letter) == std::ssize(buffer));
  });
  app.get("/in-library", [](http::Request& req) {
    library::set_user(id_of(req));
    naps_in_place();
    return verdict(library::user() == id_of(req));
  });
  app.get("/in-plugin", [](http::Request& req) {
    static const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("libplugin.so");
    static auto* const swap_user = reinterpret_cast<int (*)(int)>(dlsym(dlopen(path.c_str(), RTLD_NOW), "swap_user"));
    swap_user(id_of(req));
    naps_in_place();
    return verdict(swap_user(0) == id_of(req));
  });
  app.get("/socket", [](http::Request& req) {
    http::WebSocketHandlers handlers;
    handlers.on_message = [](const Context& ctx, const http::WebSocket& socket, const http::Message& message) {
      scratch() = message.data;
      naps_in_place();
      return socket.send(ctx, scratch());
    };
    return http::hibernating_websocket(req, std::move(handlers));
  });
  app.get("/in-destructor", [](http::Request& req) {
    struct Farewell {
      ~Farewell() {
        scratch() = std::to_string(id);
        naps_in_place();
        if (scratch() != std::to_string(id)) std::abort();
      }
      int id;
    };
    static const Local<Farewell> farewell;
    farewell->id = id_of(req);
    return verdict(true);
  });
  app.get("/in-child",
          [](http::Request& req) -> Answer { return async(req.context(), [&] { return fill_scratch(req); }).wait(); });
  app.get("/gather", gather);
  app.get("/gather/counting", [](http::Request& req) {
    static const PerThread<int> requests;
    ++*requests;
    return gather(req);
  });
  app.get("/gather/using", [](http::Request& req) {
    ++current_user;
    return gather(req);
  });
}

[[gnu::noinline]] bool fills_a_large_local() {
  std::array<char, 1 << 20> large;
  std::memset(large.data(), 1, large.size());
  asm volatile("" : : "r"(large.data()) : "memory");
  sleep(1ms);
  return large.back() == 1;
}

[[gnu::noinline]] int recurse_for_ever(int depth) {
  const volatile int kept = depth;
  return depth < 0 ? 0 : recurse_for_ever(depth + 1) + kept;
}

[[gnu::noinline]] http::Response start_to_recurse(http::Request& /*req*/) {
  return verdict(recurse_for_ever(0) == 0);
}

void add_stacks(http::Router& app, WorkerPool& pool) {
  const auto matches = [] { return std::regex_match(std::string(1500, 'a'), std::regex("[a-z0-9]+")); };
  matches();  // libstdc++ fills a cache at its first use, with a race that TSan reports
  app.get("/regex", [matches](http::Request&) { return verdict(matches()); });
  app.get("/array", [](http::Request&) { return verdict(fills_a_large_local()); });
  app.get("/array/child", [](http::Request& req) -> Answer {
    return verdict(DUNLIN_TRY(async(req.context(), fills_a_large_local).wait()));
  });
  app.get("/array/job", [&](http::Request& req) -> Answer {
    return verdict(DUNLIN_TRY(pool.call(req.context(), [](const Context&) { return fills_a_large_local(); })));
  });
  app.post("/overflow/{name}", start_to_recurse);
}

[[gnu::noinline]] http::Response sleep_in_libc(http::Request& /*req*/) {
  return verdict(usleep(300'000) == 0);
}

[[gnu::noinline]] http::Response wait_in_poll(http::Request& /*req*/) {
  return verdict(poll(nullptr, 0, 300) == 0);
}

[[gnu::noinline]] http::Response wait_for_lock(http::Request& /*req*/) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  sleep(300ms);
  return verdict(true);
}

http::Response allocate_for_a_while(http::Request& /*req*/) {
  for (const TimePoint end = now() + 300ms; now() < end;) {
    void* memory = std::malloc(4096);
    asm volatile("" : : "r"(memory) : "memory");
    std::free(memory);
  }
  return verdict(true);
}

}  // namespace

int main(int argc, char** argv) {
  const Options options{.max_threads = std::stoul(argv[1]), .thread_locals_are_harmless = argc > 2};
  return run(options, [](const Context& ctx) -> Result<> {
    if (!fills_a_large_local()) return fail(Errc::panicked);
    WorkerPool pool({.workers = 4});
    http::Router app;
    add_locks(app);
    add_thread_locals(app);
    add_stacks(app, pool);
    app.any("/stall/sleep/{name}", sleep_in_libc).get("/stall/poll", wait_in_poll).get("/stall/lock", wait_for_lock);
    app.get("/malloc", allocate_for_a_while);
    app.get("/threads", [](http::Request&) { return http::text(fmt::format("{}", most_threads.load())); });
    // A handler that is no router, and that leaves something for the one that it calls.
    http::Router inner;
    inner.get("/wrapped", [](http::Request& req) {
      naps_in_place();
      return verdict(std::exchange(current_user, -1) == id_of(req) / 25);
    });
    app.get("/wrapped", [&](http::Request& req) {
      current_user = id_of(req) / 25;  // at first, what a new thread has
      return inner(req);
    });
    // The tests send bursts, which on a slow machine are an overload. Shedding has tests of its own.
    return http::serve(ctx, "127.0.0.1:0", app, {.admin = "127.0.0.1:0", .priority = Priority::critical});
  });
}

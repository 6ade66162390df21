// The demo with its lab on, and some more ways to misbehave. It takes the demo's flags.

#include <cstdlib>
#include <cstring>

#include "demo/flags.hpp"
#include "demo/routes.hpp"

using namespace dunlin;

namespace {

constexpr std::size_t allocation_size = 4096;  // too large for malloc's thread cache, so it takes the arena's lock
constexpr std::size_t cleared_size = std::size_t{16} << 20;
constexpr std::size_t written_mebibytes = 64;

void keep(void* memory) {
  asm volatile("" : : "r"(memory) : "memory");
}

Result<http::Response> spin_in_malloc(http::Request& req) {
  return demo::spin(req, [] {
    for (int i = 0; i < 100; ++i) {
      void* memory = std::malloc(allocation_size);
      keep(memory);
      std::free(memory);
    }
  });
}

Result<http::Response> spin_in_memset(http::Request& req) {
  std::vector<char> buffer(cleared_size);
  return demo::spin(req, [&] {
    std::memset(buffer.data(), 0, buffer.size());
    keep(buffer.data());
  });
}

Result<http::Response> write_files(http::Request& req) {
  static std::atomic<int> writers = 0;
  const auto duration = DUNLIN_TRY(demo::milliseconds_in(req, "ms"));
  const file::Path path = std::filesystem::temp_directory_path() / fmt::format("written-{}", ++writers);
  const std::string mebibyte(std::size_t{1} << 20, 'x');
  const Context ctx = req.context();
  for (const TimePoint end = now() + duration; now() < end;) {
    file::File out = DUNLIN_TRY(file::create(ctx, path));
    for (std::size_t i = 0; i < written_mebibytes; ++i) DUNLIN_TRY(out.write(ctx, mebibyte));
    DUNLIN_TRY(out.sync(ctx));
    DUNLIN_TRY(out.close(ctx));
    DUNLIN_TRY(file::remove(ctx, path));
  }
  return http::text("written\n");
}

}  // namespace

int main(int argc, char** argv) {
  const auto flags = demo::parse_flags(argc, argv);
  if (!flags) return flags.error();
  return run(flags->runtime, [&](const Context& ctx) {
    http::Router app;
    demo::add_routes(app);
    demo::add_lab_routes(app);
    app.get("/spin/malloc", spin_in_malloc).get("/spin/memset", spin_in_memset).get("/write", write_files);
    return http::serve(ctx, flags->listen, app, flags->server);
  });
}

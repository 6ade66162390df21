// dunlin-stores ADDRESS CONNINFO REDIS: routes that read from PostgreSQL and Redis. peers/go/stores has the same.

#include <dunlin/http.hpp>
#include <dunlin/http/json.hpp>
#include <dunlin/postgres.hpp>
#include <dunlin/redis.hpp>

using namespace dunlin;

namespace {

struct Note {
  int id = 0;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(Note, (), (id, text))

Result<http::Response> one_row(const postgres::Database& db, http::Request& req) {
  const int id = DUNLIN_TRY(http::parse_number("id", req.param("id"), 1, 10'000));
  return http::json(DUNLIN_TRY(db.query_one<Note>(req.context(), "SELECT id, text FROM notes WHERE id = $1", id)));
}

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char each : text) {
    switch (each) {
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '&': escaped += "&amp;"; break;
      case '"': escaped += "&#34;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += each;
    }
  }
  return escaped;
}

Result<http::Response> dozen_rows(const postgres::Database& db, http::Request& req) {
  std::vector<Note> notes = DUNLIN_TRY(db.query<Note>(req.context(), "SELECT id, text FROM dozen"));
  std::ranges::sort(notes, {}, &Note::text);
  std::string page = "<table>";
  for (const Note& note : notes) {
    fmt::format_to(std::back_inserter(page), "<tr><td>{}</td><td>{}</td></tr>", note.id, escape_html(note.text));
  }
  http::Response response = http::text(page + "</table>");
  response.headers.set("Content-Type", "text/html; charset=utf-8");
  return response;
}

Result<http::Response> one_get(const redis::Client& cache, http::Request& req) {
  return http::text(DUNLIN_TRY(cache.get(req.context(), "greeting")).value_or(""));
}

/// Answers with the bytes that all the GETs have brought.
Result<http::Response> many_gets(const redis::Client& cache, http::Request& req) {
  const int each = DUNLIN_TRY(http::parse_number("each", req.param("each"), 1, 1'000'000));
  std::atomic<std::size_t> bytes = 0;
  ErrGroup group(req.context());
  for (int goroutine = 0; goroutine < 256; ++goroutine) {
    group.go([&](const Context& ctx) -> Result<> {
      for (int i = 0; i < each; ++i) bytes += DUNLIN_TRY(cache.get(ctx, "greeting")).value_or("").size();
      return {};
    });
  }
  DUNLIN_TRY(group.wait());
  return http::text(std::to_string(bytes));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  return run([argv](const Context& ctx) -> Result<> {
    const postgres::Database db = DUNLIN_TRY(postgres::connect(ctx, argv[2]));
    const redis::Client cache = DUNLIN_TRY(redis::connect(ctx, argv[3]));
    http::Router app;
    app.get("/notes/{id}", std::bind_front(one_row, db)).get("/dozen", std::bind_front(dozen_rows, db));
    app.get("/get", std::bind_front(one_get, cache)).get("/gets/{each}", std::bind_front(many_gets, cache));
    return http::serve(ctx, argv[1], app);
  });
}

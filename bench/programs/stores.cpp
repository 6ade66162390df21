// dunlin-stores [--pipelined] ADDRESS CONNINFO REDIS
// Routes that read from PostgreSQL and Redis. peers/go/stores has the same.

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

void append_escaped(std::string& page, std::string_view text) {
  const auto is_special = [](char each) {
    return each == '<' || each == '>' || each == '&' || each == '"' || each == '\'';
  };
  for (const char* from = text.begin();; ++from) {
    const char* const special = std::find_if(from, text.end(), is_special);
    page.append(from, static_cast<std::size_t>(special - from));
    if (special == text.end()) return;
    from = special;
    page += *from == '<' ? "&lt;" : *from == '>' ? "&gt;" : *from == '&' ? "&amp;" : *from == '"' ? "&#34;" : "&#39;";
  }
}

Result<http::Response> dozen_rows(const postgres::Database& db, http::Request& req) {
  std::vector<Note> notes = DUNLIN_TRY(db.query<Note>(req.context(), "SELECT id, text FROM dozen"));
  std::ranges::sort(notes, {}, &Note::text);
  std::string page = "<table>";
  page.reserve(2048);
  for (const Note& note : notes) {
    page.append("<tr><td>").append(std::to_string(note.id)).append("</td><td>");
    append_escaped(page, note.text);
    page += "</td></tr>";
  }
  page += "</table>";
  http::Response response = http::text(std::move(page));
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
  const bool is_pipelined = argc == 5 && std::string_view(argv[1]) == "--pipelined";
  if (argc != 4 && !is_pipelined) return 2;
  if (is_pipelined) ++argv;
  return run([&](const Context& ctx) -> Result<> {
    postgres::Database db = DUNLIN_TRY(postgres::connect(ctx, argv[2]));
    if (is_pipelined) db = db.pipelined();
    const redis::Client cache = DUNLIN_TRY(redis::connect(ctx, argv[3]));
    http::Router app;
    app.get("/notes/{id}", std::bind_front(one_row, db)).get("/dozen", std::bind_front(dozen_rows, db));
    app.get("/get", std::bind_front(one_get, cache)).get("/gets/{each}", std::bind_front(many_gets, cache));
    return http::serve(ctx, argv[1], app);
  });
}

// The code of docs/content.md.

#include <dunlin/http.hpp>
#include <dunlin/http/json.hpp>

namespace content_page {

using namespace dunlin;

// [json]
struct Note {
  std::string title;
  std::optional<std::vector<std::string>> tags;
};
BOOST_DESCRIBE_STRUCT(Note, (), (title, tags))
// [/json]

void notes(http::Router& app) {
  // [json]
  app.post("/notes", [](http::Request& req) -> Result<http::Response> {
    Note note = DUNLIN_TRY(http::read_json<Note>(req));  // 400: the field "tags[1]" must be a string
    return http::json(note, 201);
  });
  // [/json]
}

Result<http::Response> greet(http::Request& req) {
  // [form]
  const http::Query form = DUNLIN_TRY(http::read_form(req));
  return http::text(fmt::format("Hello, {}!", form.get("name").value_or("stranger")));
  // [/form]
}

Result<> uploads(const Context& ctx, http::Request& req) {
  // [multipart]
  http::Multipart parts = DUNLIN_TRY(http::read_multipart(req));
  while (const std::optional<http::Part> part = DUNLIN_TRY(parts.next(ctx))) {
    // Look at part->name, part->filename and part->headers. Call parts.read(ctx, buffer) until Errc::eof.
  }
  // [/multipart]
  return {};
}

http::Response cookies(const std::string& token) {
  // [cookies]
  http::Response response = http::redirect("/home", 303);
  http::set_cookie(response, {.name = "session", .value = token, .max_age = 24h, .secure = true});
  // [/cookies]
  return response;
}

void files(http::Router& app) {
  // [files]
  app.get("/static/{path...}", http::files("public", {.cache_control = "max-age=3600"}));
  // [/files]
}

}  // namespace content_page

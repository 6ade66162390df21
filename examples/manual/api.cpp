// The code of docs/endpoints.md, docs/authentication.md and docs/configuration.md.
#include <dunlin/api.hpp>

using namespace dunlin;

namespace manual_api {

// [types]
struct NewNote {
  std::string folder;
  std::string title;
  int stars = 3;
  std::optional<std::vector<std::string>> tags;
};
DUNLIN_STRUCT(NewNote, folder, (title, length(1, 80)), (stars, defaulted, range(1, 5)),
              (tags, each(pattern("^[a-z]+$"))))

struct Note {
  std::int64_t id = 0;
  std::string title;
  WallTime created;
};
DUNLIN_STRUCT(Note, id, title, created)

Result<Note> add_note(const Context& ctx, const NewNote& note);
// [/types]

void endpoints(http::Router& app) {
  // [route]
  app.post("/folders/{folder}/notes",
           http::endpoint({.summary = "Add a note", .status = 201, .errors = {404}}, add_note));
  http::add_openapi(app, {.title = "Notes"});
  // [/route]
}

// [patch]
struct Change {
  std::int64_t id = 0;
  std::optional<std::string> title;  // missing or null: leave it
  http::Patch<std::string> owner;    // missing: leave it; null: remove it
  std::optional<std::string> version;
};
DUNLIN_STRUCT(Change, id, title, owner, (version, from_header("If-Match")))
// [/patch]

// [user]
struct User {
  std::string sub;
  std::optional<std::vector<std::string>> roles;
};
DUNLIN_STRUCT(User, sub, roles)
// [/user]

void tokens(http::Router& app) {
  // [jwt]
  http::Router guarded;
  guarded.use(http::jwt<User>(
      {.issuer = "https://id.example.com", .audience = "notes", .jwks_url = "https://id.example.com/jwks.json"}));
  guarded.get("/me", http::endpoint([](const Context& ctx) { return http::claims<User>(ctx); }));
  app.group("", std::move(guarded));
  // [/jwt]
}

void passwords(http::Router& admin, http::Router& reports, const Secret& password, const Secret& key) {
  // [passwords]
  admin.use(http::basic_auth({.users = {{"operator", password}}}));
  reports.use(http::api_key({.keys = {{"billing", key}}}));
  // [/passwords]
}

void cookies(const http::Request& req, http::Response& response, const Secret& key) {
  // [cookies]
  const http::CookieSigner signer(key);
  signer.set(response, {.name = "user", .value = "42", .max_age = 24h, .secure = true});
  const std::optional<std::string> user = signer.get(req, "user");  // nothing if it is forged or has expired
  // [/cookies]
}

void origins(http::Router& app) {
  // [origin]
  app.use(http::check_origin({.trusted = {"https://pay.example.com"}}));
  // [/origin]
}

// [config]
struct Database {
  Secret url;
  unsigned connections = 16;
};
DUNLIN_STRUCT(Database, (url, required, from_env("DATABASE_URL")), (connections, range(1, 100)))

struct Config {
  std::string listen = "127.0.0.1:8080";
  Duration timeout = 10s;
  bool verbose = false;
  Database database;
};
DUNLIN_STRUCT(Config, (listen, about("The address to serve on")), timeout, verbose, database)
// [/config]

void settings(int argc, char** argv) {
  // [load]
  const auto config = load_config<Config>(argc, argv, {.name = "notes"});
  // [/load]
}

}  // namespace manual_api

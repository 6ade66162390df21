#include "store.hpp"

#include <random>
#include <ranges>

namespace shortener {
namespace {

constexpr Duration retry_pause = 100ms;

/// Each `{}` in `sql` becomes the columns of a Link.
std::string with_link(std::string_view sql) {
  return fmt::format(fmt::runtime(sql), R"(code, url, title, clicks,
    to_char(created AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"') AS created)");
}

/// The client never repeats a statement that may have run, since it cannot know that these are safe to repeat.
template <class Statement>
std::invoke_result_t<Statement> until_answered(const Context& ctx, Statement statement) {
  for (;;) {
    auto answer = statement();
    if (answer) return answer;
    const Error& error = answer.error();
    const bool is_away = error == postgres::Code::unavailable || error == postgres::Code::outcome_unknown;
    if (is_away && sleep(ctx, retry_pause)) continue;
    // The context's error has a cause if it ended a wait for the database to come back.
    const bool timed_out_in_outage =
        ctx.check() == fail(Errc::deadline_exceeded) && (is_away || error.cause() != nullptr);
    if (timed_out_in_outage) return fail(http::fail(503, "the database is unavailable").error().caused_by(error));
    return answer;
  }
}

}  // namespace

std::int64_t random_id() {
  std::random_device random;
  return std::uniform_int_distribution<std::int64_t>(INT64_MIN)(random);
}

Result<> Store::migrate(const Context& ctx) const {
  const std::vector<postgres::Migration> migrations = {{1, "create_tables", R"(
    CREATE TABLE IF NOT EXISTS links (
      id bigint PRIMARY KEY,
      code text COLLATE "C" NOT NULL UNIQUE,
      url text NOT NULL,
      title text NOT NULL,
      clicks bigint NOT NULL DEFAULT 0,
      created timestamptz NOT NULL DEFAULT now());
    CREATE TABLE IF NOT EXISTS click_batches (id bigint PRIMARY KEY, added timestamptz NOT NULL DEFAULT now());
    CREATE INDEX IF NOT EXISTS click_batches_added ON click_batches (added))"}};
  DUNLIN_TRY(until_answered(ctx, [&] { return db_.migrate(ctx, migrations); }));
  return {};
}

// A second run knows the first one's row by its id, and gives it again.
Result<std::optional<Link>> Store::insert(const Context& ctx, const std::string& code, const NewLink& link) const {
  static const std::string sql = with_link(R"(
    INSERT INTO links (id, code, url, title) VALUES ($1, $2, $3, $4)
    ON CONFLICT (code) DO UPDATE SET url = links.url WHERE links.id = excluded.id
    RETURNING {})");
  return until_answered(ctx, [&, id = random_id()] {
    return db_.query_optional<Link>(ctx, sql, id, code, link.url, link.title.value_or(""));
  });
}

Result<std::optional<Link>> Store::find(const Context& ctx, std::string_view code) const {
  static const std::string sql = with_link("SELECT {} FROM links WHERE code = $1");
  if (!is_code(code)) return std::nullopt;
  return until_answered(ctx, [&] { return db_.query_optional<Link>(ctx, sql, code); });
}

Result<std::optional<Target>> Store::find_target(const Context& ctx, std::string_view code) const {
  if (!is_code(code)) return std::nullopt;
  return until_answered(
      ctx, [&] { return db_.query_optional<Target>(ctx, "SELECT id, url FROM links WHERE code = $1", code); });
}

Result<> Store::remove(const Context& ctx, LinkId id) const {
  DUNLIN_TRY(until_answered(ctx, [&] { return db_.exec(ctx, "DELETE FROM links WHERE id = $1", id); }));
  return {};
}

Result<std::vector<Link>> Store::list(const Context& ctx, std::string_view after, int limit) const {
  static const std::string sql = with_link("SELECT {} FROM links WHERE code > $1 ORDER BY code LIMIT $2");
  return until_answered(ctx, [&] { return db_.query<Link>(ctx, sql, after, limit); });
}

// The batch's id is stored with its clicks, so a second run adds none. Rows are locked in order, so that two batches
// cannot deadlock.
Result<std::vector<Link>> Store::add_clicks(const Context& ctx, const ClickBatch& batch) const {
  static const std::string sql = with_link(R"(
    WITH fresh AS (INSERT INTO click_batches (id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING id),
    locked AS (SELECT id FROM links WHERE id = ANY ($2::bigint[]) AND EXISTS (SELECT FROM fresh) ORDER BY id FOR UPDATE),
    forgotten AS (DELETE FROM click_batches WHERE id IN (
      SELECT id FROM click_batches WHERE added < now() - interval '7 days' FOR UPDATE SKIP LOCKED))
    UPDATE links SET clicks = clicks + batch.count
    FROM unnest($2::bigint[], $3::bigint[]) AS batch (id, count) JOIN locked USING (id)
    WHERE links.id = batch.id
    RETURNING {})");
  return until_answered(ctx, [&] {
    return db_.query<Link>(ctx, sql, batch.id, std::views::keys(batch.counts), std::views::values(batch.counts));
  });
}

}  // namespace shortener

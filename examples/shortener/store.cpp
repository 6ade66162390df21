#include "store.hpp"

#include <fmt/ranges.h>

#include <random>
#include <ranges>

namespace shortener {
namespace {

/// Each `{link}` in `sql` is the columns of a Link.
Result<std::vector<Link>> query_links(const Context& ctx, Database& database, std::string_view sql,
                                      const Parameters& parameters) {
  constexpr std::string_view columns =
      R"(code, url, title, clicks, to_char(created AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'))";
  const std::string whole = fmt::format(fmt::runtime(sql), fmt::arg("link", columns));
  const Rows rows = DUNLIN_TRY(database.query(ctx, whole.c_str(), parameters));
  std::vector<Link> links;
  links.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < rows.size(); ++row) {
    links.push_back({.code = rows.text(row, 0),
                     .url = rows.text(row, 1),
                     .title = rows.text(row, 2),
                     .clicks = std::stoll(rows.text(row, 3)),
                     .created = rows.text(row, 4)});
  }
  return links;
}

Result<std::optional<Link>> query_link(const Context& ctx, Database& database, std::string_view sql,
                                       const Parameters& parameters) {
  std::vector<Link> links = DUNLIN_TRY(query_links(ctx, database, sql, parameters));
  if (links.empty()) return std::nullopt;
  return std::move(links.front());
}

}  // namespace

std::int64_t random_id() {
  std::random_device random;
  return std::uniform_int_distribution<std::int64_t>(INT64_MIN)(random);
}

// The lock is for two instances that start at once, which IF NOT EXISTS alone does not allow for.
Result<> Store::create_tables(const Context& ctx) const {
  DUNLIN_TRY(database_.query(ctx, R"(
    DO $$ BEGIN
      PERFORM pg_advisory_xact_lock(hashtext('shortener'));
      CREATE TABLE IF NOT EXISTS links (
        id bigint PRIMARY KEY,
        code text COLLATE "C" NOT NULL UNIQUE,
        url text NOT NULL,
        title text NOT NULL,
        clicks bigint NOT NULL DEFAULT 0,
        created timestamptz NOT NULL DEFAULT now());
      CREATE TABLE IF NOT EXISTS click_batches (id bigint PRIMARY KEY, added timestamptz NOT NULL DEFAULT now());
      CREATE INDEX IF NOT EXISTS click_batches_added ON click_batches (added);
    END $$)"));
  return {};
}

// A second run knows the first one's row by its id, and gives it again.
Result<std::optional<Link>> Store::insert(const Context& ctx, const std::string& code, const NewLink& link) const {
  return query_link(ctx, database_, R"(
    INSERT INTO links (id, code, url, title) VALUES ($1, $2, $3, $4)
    ON CONFLICT (code) DO UPDATE SET url = links.url WHERE links.id = excluded.id
    RETURNING {link})",
                    {std::to_string(random_id()), code, link.url, link.title.value_or("")});
}

Result<std::optional<Link>> Store::find(const Context& ctx, std::string_view code) const {
  if (!is_code(code)) return std::nullopt;
  return query_link(ctx, database_, "SELECT {link} FROM links WHERE code = $1", {std::string(code)});
}

Result<std::optional<Target>> Store::find_target(const Context& ctx, std::string_view code) const {
  if (!is_code(code)) return std::nullopt;
  const Rows rows = DUNLIN_TRY(database_.query(ctx, "SELECT id, url FROM links WHERE code = $1", {std::string(code)}));
  if (rows.empty()) return std::nullopt;
  return Target{.id = std::stoll(rows.text(0, 0)), .url = rows.text(0, 1)};
}

Result<> Store::remove(const Context& ctx, LinkId id) const {
  DUNLIN_TRY(database_.query(ctx, "DELETE FROM links WHERE id = $1", {std::to_string(id)}));
  return {};
}

Result<std::vector<Link>> Store::list(const Context& ctx, std::string_view after, int limit) const {
  return query_links(ctx, database_, "SELECT {link} FROM links WHERE code > $1 ORDER BY code LIMIT $2",
                     {std::string(after), std::to_string(limit)});
}

// The batch's id is stored with its clicks, so a second run adds none. Rows are locked in order, so that two batches
// cannot deadlock.
Result<std::vector<Link>> Store::add_clicks(const Context& ctx, const ClickBatch& batch) const {
  const auto array = [](auto numbers) { return fmt::format("{{{}}}", fmt::join(numbers, ",")); };
  return query_links(
      ctx, database_, R"(
    WITH fresh AS (INSERT INTO click_batches (id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING id),
    locked AS (SELECT id FROM links WHERE id = ANY ($2::bigint[]) AND EXISTS (SELECT FROM fresh) ORDER BY id FOR UPDATE),
    forgotten AS (DELETE FROM click_batches WHERE id IN (
      SELECT id FROM click_batches WHERE added < now() - interval '7 days' FOR UPDATE SKIP LOCKED))
    UPDATE links SET clicks = clicks + batch.count
    FROM unnest($2::bigint[], $3::bigint[]) AS batch (id, count) JOIN locked USING (id)
    WHERE links.id = batch.id
    RETURNING {link})",
      {std::to_string(batch.id), array(std::views::keys(batch.counts)), array(std::views::values(batch.counts))});
}

}  // namespace shortener

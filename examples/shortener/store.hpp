// All of the SQL. Running a statement twice is the same as running it once, so a lost answer is simply asked for again.
#pragma once

#include <dunlin/postgres.hpp>

#include <map>

#include "link.hpp"

namespace shortener {

/// Unlike a code, it is never used again; so the clicks of a deleted link cannot go to its successor.
using LinkId = std::int64_t;

/// What a redirect needs.
struct Target {
  LinkId id = 0;
  std::string url;
};
BOOST_DESCRIBE_STRUCT(Target, (), (id, url))

[[nodiscard]] std::int64_t random_id();

struct ClickBatch {
  std::int64_t id = random_id();
  std::map<LinkId, std::int64_t> counts = {};
};

/// Any goroutine may use it. While the database is away, its calls keep trying until the context ends.
class Store {
 public:
  explicit Store(postgres::Database database) noexcept : db_(std::move(database)) {}

  [[nodiscard]] Result<> migrate(const Context& ctx) const;

  /// Nothing if the code is taken.
  [[nodiscard]] Result<std::optional<Link>> insert(const Context& ctx, const std::string& code,
                                                   const NewLink& link) const;

  /// These two give nothing if there is no such link.
  [[nodiscard]] Result<std::optional<Link>> find(const Context& ctx, std::string_view code) const;
  [[nodiscard]] Result<std::optional<Target>> find_target(const Context& ctx, std::string_view code) const;

  [[nodiscard]] Result<> remove(const Context& ctx, LinkId id) const;

  /// In the order of their codes.
  [[nodiscard]] Result<std::vector<Link>> list(const Context& ctx, std::string_view after, int limit) const;

  /// Gives the links with their new totals; or none, if the batch had been added already.
  [[nodiscard]] Result<std::vector<Link>> add_clicks(const Context& ctx, const ClickBatch& batch) const;

 private:
  postgres::Database db_;
};

}  // namespace shortener

// All of the SQL. Each statement may run twice, as Database requires.
#pragma once

#include <map>

#include "database.hpp"
#include "link.hpp"

namespace shortener {

/// Unlike a code, it is never used again; so the clicks of a deleted link cannot go to its successor.
using LinkId = std::int64_t;

/// What a redirect needs.
struct Target {
  LinkId id = 0;
  std::string url;
};

[[nodiscard]] std::int64_t random_id();

struct ClickBatch {
  std::int64_t id = random_id();
  std::map<LinkId, std::int64_t> counts = {};
};

/// Any goroutine may use it. Its calls park, and fail as `Database::query` does.
class Store {
 public:
  explicit Store(Database& database) noexcept : database_(database) {}

  [[nodiscard]] Result<> create_tables(const Context& ctx) const;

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
  Database& database_;
};

}  // namespace shortener

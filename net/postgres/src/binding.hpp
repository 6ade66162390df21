#pragma once

#include <dunlin/postgres/detail/rows.hpp>

#include <boost/container/small_vector.hpp>

#include "connection.hpp"

namespace dunlin::postgres::detail {

/// The parameters' types of the statements in one batch, where the server has had to be asked.
using Descriptions = std::unordered_map<std::string, std::vector<Oid>>;

/// A statement as libpq takes it. It refers to the statement's parameters.
class Binding {
 public:
  /// It may run an exchange of its own.
  [[nodiscard]] Result<> bind(const Context& ctx, Connection& connection, const Statement& statement, bool may_be_kept,
                              Descriptions& described);
  [[nodiscard]] Result<Reply> describe(const Context& ctx, Connection& connection) const;

  /// First prepares the statement, if it is to be kept and has not been. That needs a pipeline.
  [[nodiscard]] Result<> send(const Context& ctx, Connection& connection);
  /// Returns true if `reply` is to that preparation, and not to the statement itself.
  bool take_preparation(const PGresult* reply);

  /// Whether the server refused the statement before it began to run it, for a reason that preparing it afresh may
  /// remove. If so, the connection's cache is told.
  bool may_be_stale(Connection& connection, const PGresult* reply) const;

 private:
  template <class T>
  using Few = boost::container::small_vector<T, 8>;

  [[nodiscard]] const char* sql() const noexcept { return key_.c_str(); }
  [[nodiscard]] int count() const noexcept { return static_cast<int>(types_.size()); }
  Result<int> format_of(const Context& ctx, Connection& connection, const Parameter& parameter,
                        Descriptions& described) const;

  std::string key_;  // the SQL, a NUL, and the declared types
  Few<Oid> types_;
  Few<const char*> values_;
  Few<int> lengths_;
  Few<int> formats_;
  int result_format_ = 0;
  std::size_t size_ = 0;
  KeptStatement* kept_ = nullptr;
  bool is_reused_ = false;
  int preparation_replies_ = 0;  // that are still to come
};

/// The types of a statement's parameters and columns. Nothing is run.
[[nodiscard]] Result<Reply> describe(const Context& ctx, Connection& connection, const char* sql,
                                     std::span<const Oid> declared = {});

}  // namespace dunlin::postgres::detail

/// @file
/// `Transaction`: statements that take effect together or not at all.
#pragma once

#include <dunlin/core/mutex.hpp>
#include <dunlin/postgres/session.hpp>

namespace dunlin::postgres {

/// How far a transaction is shielded from others that run at the same time.
enum class Isolation : std::uint8_t {
  server_default,   ///< What the server is set to, which is usually `read_committed`.
  read_committed,   ///< Each statement sees what was committed before it began.
  repeatable_read,  ///< Every statement sees what was committed before the first statement began.
  serializable,     ///< The result is as if serializable transactions had run one at a time.
};

/// Options for `Database::transaction`.
struct TransactionOptions {
  /// The isolation level.
  Isolation isolation = Isolation::server_default;
  /// Makes the server refuse any change.
  bool read_only = false;
  /// The most times that the function runs. With 1 it is never run again, and a conflict is returned as an error.
  std::size_t attempts = 20;
};

/// @cond
namespace detail {

/// Calls `run` with a function that calls `fn` and returns `Result<>`, and returns the value that `fn` gave last.
template <class... Arguments, class F, class Run>
auto keeping_value(F& fn, Run run) -> std::invoke_result_t<F&, Arguments...> {
  using Returned = std::invoke_result_t<F&, Arguments...>;
  static_assert(dunlin::detail::is_result<Returned>, "the function must return a Result: write `-> Result<>`");
  std::optional<Returned> returned;
  DUNLIN_TRY(run([&](Arguments... arguments) -> Result<> {
    if (!returned.emplace(fn(arguments...))) return fail(returned->error());
    return {};
  }));
  return *std::move(returned);
}

}  // namespace detail
/// @endcond

/// A transaction in progress: see `Database::transaction`. It is valid until the function that received it returns.
/// Goroutines that share it take turns, but any call fails while a `for_each` or a COPY is under way.
///
/// Once the server has refused a statement, the whole transaction has failed, and the server refuses all later
/// statements. To carry on after an error, run the statement in a `savepoint`.
class Transaction final : public Session {
 public:
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() = default;

  /// Calls `fn`, which takes nothing and returns a Result, and returns that Result. If `fn` fails or throws, only its
  /// own changes are undone, and the transaction can go on. Savepoints may be nested. No other goroutine may use the
  /// transaction meanwhile.
  template <std::invocable F>
  [[nodiscard]] std::invoke_result_t<F&> savepoint(const Context& ctx, F&& fn) const {
    return detail::keeping_value(fn, [&](const std::function<Result<>()>& body) { return run_savepoint(ctx, body); });
  }

 private:
  friend class Database;
  using Body = std::function<Result<>(Transaction&)>;

  explicit Transaction(detail::Connection& connection) noexcept : connection_(connection) {}

  [[nodiscard]] static Result<> run_all_attempts(const Context& ctx, detail::Connection& connection,
                                                 const TransactionOptions& options, const Body& body);
  [[nodiscard]] Result<> attempt(const Context& ctx, const TransactionOptions& options, const Body& body);
  [[nodiscard]] Result<> run_savepoint(const Context& ctx, const std::function<Result<>()>& body) const;
  [[nodiscard]] Result<> check_health() const;
  [[nodiscard]] Result<> with_connection(const Context& ctx, Use use, const Work& work) const override;

  detail::Connection& connection_;
  mutable Mutex turn_;
  mutable std::optional<Error> refusal_;            // turn_; the error that made the transaction fail
  mutable bool has_conflicted_ = false;             // turn_
  mutable bool was_ended_by_sql_ = false;           // turn_
  mutable std::atomic<bool> is_streaming_ = false;  // written under turn_
};

}  // namespace dunlin::postgres

// One connection to PostgreSQL. libpq does the talking and dunlin the waiting, so a query holds no thread.
//
// An *exchange* is a request and all of its replies: `start`, libpq's sends, and `finish`. After an exchange the
// connection is either closed, or has nothing left to read and no cancellation on its way. That is what keeps one
// caller's rows and cancellation from the next.
#pragma once

#include <dunlin/net/wait.hpp>
#include <dunlin/postgres/detail/fields.hpp>

#include <functional>

#include "error.hpp"
#include "statement_cache.hpp"
#include "target.hpp"

namespace dunlin::postgres::detail {

/// How long a caller whose context has ended waits to learn what happened.
inline constexpr Duration cancel_grace = 250ms;

struct Clear {
  void operator()(PGresult* reply) const noexcept { PQclear(reply); }
};

using Reply = std::unique_ptr<PGresult, Clear>;

/// What is in doubt if the connection is lost during an exchange.
enum class Stakes : std::uint8_t {
  none,
  statement,  // it commits by itself, unless a transaction is open
  commit,
};

/// For one goroutine at a time.
class Connection {
 public:
  /// A closed one.
  Connection() = default;

  [[nodiscard]] static Result<Connection> open(const Context& ctx, const Target& target, std::size_t max_prepared);

  [[nodiscard]] PGconn* get() const noexcept { return conn_.get(); }
  [[nodiscard]] bool is_open() const noexcept { return conn_ != nullptr; }
  /// Open, and outside any transaction or exchange.
  [[nodiscard]] bool is_idle() const noexcept { return status() == PQTRANS_IDLE; }
  [[nodiscard]] PGTransactionStatusType status() const noexcept;
  /// Asks the kernel whether an idle connection has heard from the server, which then is hanging up.
  [[nodiscard]] bool is_alive() { return is_open() && !socket_.is_readable(); }
  /// Whether it was closed because the server hung up, or did not answer.
  [[nodiscard]] bool has_lost_server() const noexcept { return has_lost_server_; }
  [[nodiscard]] bool is_behind_pooler() const noexcept { return is_behind_pooler_; }
  void close() noexcept;

  // An exchange. If `ctx` ends during a wait, these cancel the statement and go on for `cancel_grace`.

  [[nodiscard]] Result<> start(const Context& ctx, Stakes stakes);
  void set_stakes(Stakes stakes) noexcept;
  /// Takes what one of libpq's sends returned, and how much that was. It parks so that little is ever queued.
  [[nodiscard]] Result<> sent(const Context& ctx, int outcome, std::size_t size = 0);
  /// Ends a pipeline's transaction. Each one needs a call of `finish`.
  [[nodiscard]] Result<> sync(const Context& ctx);
  [[nodiscard]] Result<> flush(const Context& ctx);
  /// Parks until libpq has been given more bytes.
  [[nodiscard]] Result<> receive_more(const Context& ctx);
  /// Null at the end of a statement's replies.
  [[nodiscard]] Result<Reply> next_reply(const Context& ctx);
  /// Passes every remaining reply to `use`, and returns the first error. `first` is one that has been read already.
  [[nodiscard]] Result<> finish(const Context& ctx, const std::function<void(Reply)>& use = {}, Reply first = {});
  /// Has the statement cancelled at the next wait. The exchange then fails with `why`.
  void interrupt(const Error& why);

  /// A whole exchange, for statements that have no parameters.
  [[nodiscard]] Result<> run_script(const Context& ctx, std::string_view sql, Stakes stakes,
                                    const std::function<void(Reply)>& use = {});

  /// Outside an exchange, parks until libpq has been given more bytes. It cancels nothing.
  [[nodiscard]] Result<> listen(const Context& ctx);

  StatementCache statements;
  std::unordered_map<Oid, ColumnType> looked_up_types;
  bool has_copied = false;         // in this transaction
  bool has_session_state = false;  // a SET or a LISTEN has run
  bool is_outdated = false;        // its server has become a standby

 private:
  struct Cancellation {
    Error why;
    TimePoint ask_at;
    TimePoint give_up_at;
  };

  Result<> wait(const Context& ctx, bool has_unsent);
  Result<> wait_for_socket(const Context& ctx, bool has_unsent);
  Result<> ask_to_cancel(const Context& ctx);
  void end_exchange();
  Result<> judge_refusal(const PGresult* reply, bool follows_success);
  std::unexpected<Error> lose(const Error& cause);
  std::unexpected<Error> lose();

  std::unique_ptr<bool> is_unreplicated_ = std::make_unique<bool>(false);  // libpq has its address
  OwnedConn conn_;
  net::Watch socket_;
  std::optional<Cancellation> cancellation_;
  std::size_t unflushed_ = 0;
  std::size_t syncs_due_ = 0;
  Stakes stakes_ = Stakes::none;
  bool is_sending_much_ = false;
  bool began_idle_ = false;
  bool is_in_exchange_ = false;
  bool has_lost_server_ = false;
  bool is_behind_pooler_ = false;
};

/// libpq would cut the text short at a NUL.
[[nodiscard]] Result<> check_sql(std::string_view sql);

/// The number in a tag such as `UPDATE 3`.
[[nodiscard]] std::uint64_t count_of(PGresult* reply) noexcept;

[[nodiscard]] std::string quoted_name(std::string_view name);

}  // namespace dunlin::postgres::detail

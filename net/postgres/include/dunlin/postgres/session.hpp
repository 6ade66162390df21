/// @file
/// `Session`: the calls that run SQL, which a Database and a Transaction share.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/io.hpp>
#include <dunlin/postgres/batch.hpp>
#include <dunlin/postgres/error.hpp>

namespace dunlin::postgres::detail {
class Connection;
}

namespace dunlin::postgres {

/// Takes the data for `Session::copy_in`. It is valid only during that call, and only one goroutine may use it at once.
class CopyWriter {
 public:
  CopyWriter(const CopyWriter&) = delete;
  CopyWriter& operator=(const CopyWriter&) = delete;

  /// Sends `bytes`, which need not end where a row does. It waits while the server is slow to read. If it fails, so
  /// does the whole COPY.
  [[nodiscard]] virtual Result<> write(const Context& ctx, std::string_view bytes) = 0;

 protected:
  CopyWriter() = default;
  ~CopyWriter() = default;
};

/// Runs SQL. Take a `const Session&` in a function that should work both inside and outside a transaction.
///
/// ```cpp
/// const std::vector<Order> orders = DUNLIN_TRY(db.query<Order>(ctx, "select * from orders where buyer = $1", id));
/// ```
///
/// The values after the SQL are `$1`, `$2` and so on. They travel apart from the SQL, and so cannot become part of it.
///
/// A `Row` is one of these:
/// - a struct with `BOOST_DESCRIBE_STRUCT`. Each member needs a column of its name, and other columns are ignored.
/// - a `std::tuple` or a `std::pair`, with an element for each column.
/// - a single value, for a result with one column.
///
/// Every call waits for the server, and needs a goroutine. If `ctx` is cancelled first, the call asks the server to
/// cancel the statement, and waits for up to 250 ms more to learn what happened. It succeeds if the statement had
/// finished. Otherwise it fails with the context's error, and nothing was committed unless `outcome_is_unknown`.
///
/// Rows are converted after the statement has run. So outside a transaction, `Code::mismatch`, `Code::no_rows` and
/// `Code::too_many_rows` do not undo the statement's changes.
class Session {
 public:
  /// Runs one statement, and returns all its rows.
  template <std::default_initializable Row, class... Values>
  [[nodiscard]] Result<std::vector<Row>> query(const Context& ctx, std::string_view sql,
                                               const Values&... parameters) const {
    std::vector<Row> rows;
    DUNLIN_TRY(run_one(ctx, sql, detail::to_parameters(parameters...), detail::read_all_into(rows)));
    return rows;
  }

  /// Runs one statement, and returns its only row. Fails with `Code::no_rows` or `Code::too_many_rows`.
  template <std::default_initializable Row, class... Values>
  [[nodiscard]] Result<Row> query_one(const Context& ctx, std::string_view sql, const Values&... parameters) const {
    Row row{};
    DUNLIN_TRY(run_one(ctx, sql, detail::to_parameters(parameters...), detail::read_one_into(row)));
    return row;
  }

  /// Runs one statement, and returns its row if it has one. Fails with `Code::too_many_rows` if it has several.
  template <std::default_initializable Row, class... Values>
  [[nodiscard]] Result<std::optional<Row>> query_optional(const Context& ctx, std::string_view sql,
                                                          const Values&... parameters) const {
    std::optional<Row> row;
    DUNLIN_TRY(run_one(ctx, sql, detail::to_parameters(parameters...), detail::read_optional_into(row)));
    return row;
  }

  /// Runs one statement, and returns how many rows it inserted, updated, deleted or selected.
  template <class... Values>
  [[nodiscard]] Result<std::uint64_t> exec(const Context& ctx, std::string_view sql,
                                           const Values&... parameters) const {
    return run_one(ctx, sql, detail::to_parameters(parameters...), {});
  }

  /// Runs statements that are separated by semicolons, and have no parameters. If one fails, all are undone.
  [[nodiscard]] Result<> exec_script(const Context& ctx, std::string_view sql) const;

  /// Runs one statement, and passes each row to a function as it arrives, so that a result of any size takes little
  /// memory. The function comes last, after the parameters, and returns `void` or `Result<>`.
  ///
  /// ```cpp
  /// DUNLIN_TRY(db.for_each<Order>(ctx, "select * from orders where id > $1", 7, [&](Order order) { add(order); }));
  /// ```
  ///
  /// If the function fails, the statement is cancelled, and `for_each` returns the function's error. The connection is
  /// busy throughout, so the function cannot use the same Transaction.
  template <std::default_initializable Row, class... ValuesThenFunction>
    requires(sizeof...(ValuesThenFunction) > 0)
  [[nodiscard]] Result<> for_each(const Context& ctx, std::string_view sql, ValuesThenFunction&&... rest) const {
    constexpr std::size_t count = sizeof...(rest) - 1;
    const auto all = std::tie(rest...);
    static_assert(std::invocable<decltype(std::get<count>(all)), Row>,
                  "the last argument of for_each must be a function that takes a Row, a const Row& or a Row&&");
    const auto parameters = [&]<std::size_t... index>(std::index_sequence<index...>) {
      return detail::to_parameters(std::get<index>(all)...);
    }(std::make_index_sequence<count>());
    return stream(ctx, {sql, parameters, detail::read_each<Row>(std::get<count>(all))});
  }

  /// Runs the statements of `batch` in order, and returns what `exec` would for each. If one fails, all are undone.
  [[nodiscard]] Result<std::vector<std::uint64_t>> run(const Context& ctx, const Batch& batch) const;

  /// Adds `rows` to `table` with COPY, which is the fastest way to insert many. Returns how many there were. If one
  /// row is refused, none is added.
  ///
  /// `rows` is any range of tuples or single values, such as a vector or a channel. `table` becomes part of the SQL, so
  /// it must not come from a client.
  template <std::ranges::input_range Range>
  [[nodiscard]] Result<std::uint64_t> copy_rows(const Context& ctx, std::string_view table,
                                                const std::vector<std::string_view>& columns, Range&& rows) const {
    return copy_rows_from(ctx, table, columns, [&](const AddRow& add) -> Result<> {
      const auto add_row = [&add](const auto& row) {
        return add(
            std::apply([](const auto&... each) { return detail::to_parameters(each...); }, detail::values_of(row)));
      };
      if constexpr (requires { rows.recv(ctx); }) {
        while (const auto row = rows.recv(ctx)) DUNLIN_TRY(add_row(*row));
      } else {
        for (const auto& row : rows) DUNLIN_TRY(add_row(row));
      }
      return ctx.check();
    });
  }

  /// Adds described structs to `table`, as the other overload does. Each member goes to the column of its name.
  template <std::ranges::input_range Range>
    requires detail::Struct<std::ranges::range_value_t<Range>>
  [[nodiscard]] Result<std::uint64_t> copy_rows(const Context& ctx, std::string_view table, Range&& rows) const {
    const auto& names = detail::member_names<std::ranges::range_value_t<Range>>;
    return copy_rows(ctx, table, {names.begin(), names.end()}, rows);
  }

  /// Runs a `COPY ... FROM STDIN`, whose data `fill` writes in the statement's format. Returns the number of rows. If
  /// `fill` fails, or the server refuses a row, none is added.
  [[nodiscard]] Result<std::uint64_t> copy_in(const Context& ctx, std::string_view sql,
                                              const std::function<Result<>(CopyWriter&)>& fill) const;

  /// Runs a `COPY ... FROM STDIN` with all that `from` has to read, such as a file or a request's body.
  template <ByteReader From>
  [[nodiscard]] Result<std::uint64_t> copy_in(const Context& ctx, std::string_view sql, From&& from) const {
    return copy_in(ctx, sql, [&](CopyWriter& out) -> Result<> {
      DUNLIN_TRY(dunlin::copy(ctx, from, out));
      return {};
    });
  }

  /// Runs a `COPY ... TO STDOUT`, and writes its data to `to`, such as a file or a response's body. Returns the number
  /// of rows. If a write fails, the statement is cancelled.
  template <ByteWriter To>
  [[nodiscard]] Result<std::uint64_t> copy_out(const Context& ctx, std::string_view sql, To&& to) const {
    return copy_to(ctx, sql, [&](std::string_view bytes) { return to.write(ctx, bytes); });
  }

 protected:
  /// @cond
  using Work = std::function<Result<>(detail::Connection&)>;
  /// Streaming work calls the program's own functions.
  enum class Use : bool { brief, streaming };

  Session() = default;
  Session(const Session&) = default;
  Session& operator=(const Session&) = default;
  ~Session() = default;

  /// Calls `work` with a connection that nothing else is using.
  [[nodiscard]] virtual Result<> with_connection(const Context& ctx, Use use, const Work& work) const = 0;
  [[nodiscard]] virtual Result<> run_statement(const Context& ctx, detail::Statement& statement) const;
  /// Calls `with_connection` in a span for `sql`.
  [[nodiscard]] Result<> run_in_span(const Context& ctx, std::string_view sql, Use use, const Work& work) const;
  /// @endcond

 private:
  using AddRow = std::function<Result<>(std::span<const detail::Parameter>)>;

  [[nodiscard]] Result<std::uint64_t> run_one(const Context& ctx, std::string_view sql,
                                              std::span<const detail::Parameter> parameters,
                                              detail::ReadRows read) const;
  [[nodiscard]] Result<> stream(const Context& ctx, const detail::Statement& statement) const;
  [[nodiscard]] Result<std::uint64_t> copy_rows_from(const Context& ctx, std::string_view table,
                                                     std::span<const std::string_view> columns,
                                                     const std::function<Result<>(const AddRow&)>& fill) const;
  [[nodiscard]] Result<std::uint64_t> copy_to(const Context& ctx, std::string_view sql,
                                              const std::function<Result<>(std::string_view)>& write) const;
};

}  // namespace dunlin::postgres

#include <dunlin/postgres/session.hpp>

#include <fmt/ranges.h>

#include "binding.hpp"
#include "column_types.hpp"
#include "hex.hpp"
#include "statements.hpp"

namespace dunlin::postgres {
namespace detail {
namespace {

constexpr std::size_t copy_piece_size = std::size_t{32} << 10;

/// Leaves the exchange open if the server is ready to copy.
Result<> begin_copy(const Context& ctx, Connection& connection, std::string_view sql, ExecStatusType direction) {
  DUNLIN_TRY(check_sql(sql));
  DUNLIN_TRY(connection.start(ctx, Stakes::statement));
  connection.has_copied = connection.statements.is_suspended = true;
  DUNLIN_TRY(connection.sent(ctx, PQsendQuery(connection.get(), std::string(sql).c_str())));
  DUNLIN_TRY(connection.flush(ctx));
  Reply reply = DUNLIN_TRY(connection.next_reply(ctx));
  if (PQresultStatus(reply.get()) == direction) return {};
  DUNLIN_TRY(connection.finish(ctx, {}, std::move(reply)));
  return fail(std::errc::invalid_argument, "the statement has run, but it is not a COPY from STDIN or to STDOUT");
}

Result<std::uint64_t> finish_copy(const Context& ctx, Connection& connection) {
  std::uint64_t count = 0;
  DUNLIN_TRY(connection.finish(ctx, [&count](Reply reply) { count += count_of(reply.get()); }));
  return count;
}

class CopyOutlet final : public CopyWriter {
 public:
  explicit CopyOutlet(Connection& connection) noexcept : connection_(connection) {}

  Result<> write(const Context& ctx, std::string_view bytes) override {
    for (; state && !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), copy_piece_size))) {
      state = send(ctx, bytes.substr(0, copy_piece_size));
    }
    return state;
  }

  Result<> state;

 private:
  Result<> send(const Context& ctx, std::string_view piece) {
    DUNLIN_TRY(ctx.check());
    DUNLIN_TRY(connection_.sent(ctx, PQputCopyData(connection_.get(), piece.data(), static_cast<int>(piece.size())),
                                piece.size()));
    return ctx.check();  // if it has ended meanwhile, the COPY has been cancelled
  }

  Connection& connection_;
};

Result<std::uint64_t> run_copy_in(const Context& ctx, Connection& connection, std::string_view sql,
                                  const std::function<Result<>(CopyWriter&)>& fill) {
  DUNLIN_TRY(begin_copy(ctx, connection, sql, PGRES_COPY_IN));
  connection.set_stakes(Stakes::none);  // until the end has been sent
  CopyOutlet outlet(connection);
  Result<> filled = fill(outlet);
  if (filled) filled = outlet.state;
  if (filled) filled = ctx.check();
  if (filled) {
    connection.set_stakes(Stakes::statement);
    DUNLIN_TRY(connection.sent(ctx, PQputCopyEnd(connection.get(), nullptr)));
    return finish_copy(ctx, connection);
  }
  if (connection.is_open() && connection.sent(ctx, PQputCopyEnd(connection.get(), "the client gave up"))) {
    connection.interrupt(filled.error());
    std::ignore = connection.finish(ctx);
  }
  return fail(filled.error());
}

Result<std::uint64_t> run_copy_out(const Context& ctx, Connection& connection, std::string_view sql,
                                   const std::function<Result<>(std::string_view)>& write) {
  DUNLIN_TRY(begin_copy(ctx, connection, sql, PGRES_COPY_OUT));
  Result<> written;
  std::string piece;
  const auto pass_on = [&] {
    if (written && !piece.empty()) written = write(piece);
    if (!written) connection.interrupt(written.error());
    piece.clear();
  };
  for (;;) {
    char* row = nullptr;
    const int size = PQgetCopyData(connection.get(), &row, /*async=*/1);
    const std::unique_ptr<char, decltype(&PQfreemem)> owned(row, PQfreemem);
    if (size < 0) break;
    piece.append(row, row + size);
    if (size == 0 || piece.size() >= copy_piece_size) pass_on();
    if (size == 0) DUNLIN_TRY(connection.receive_more(ctx));
  }
  pass_on();
  Result<std::uint64_t> count = finish_copy(ctx, connection);
  if (written) return count;
  const bool may_have_committed = count ? connection.is_idle() : outcome_is_unknown(count.error());
  return give_up_result(connection, written.error(), may_have_committed);
}

/// In COPY's text format.
void append_copy_value(std::string& line, const Parameter& value, const ColumnType& type) {
  using enum Parameter::Form;
  if (value.form == null) {
    line += "\\N";
  } else if (value.form == bytes || (value.form == string && type.layout == Layout::bytea && !type.is_array)) {
    line.append("\\\\x").append(to_hex(value.value));
  } else {
    constexpr std::string_view special = "\\\t\n\r";
    for (const char each : value.value) {
      const std::size_t found = each == '\\' || each < ' ' ? special.find(each) : std::string_view::npos;
      if (found != std::string_view::npos) line += '\\';
      line += found != std::string_view::npos ? R"(\tnr)"[found] : each;
    }
  }
}

/// The table's columns that a row's values go to.
struct CopyColumns {
  std::vector<std::string> quoted_names;
  ColumnTypes types;

  Result<> append_row(std::string& lines, std::span<const Parameter> row) const {
    if (row.size() != types.size()) {
      return mismatch(fmt::format("a row has {} values, for {} columns", row.size(), types.size()));
    }
    for (std::size_t i = 0; i < row.size(); ++i) {
      DUNLIN_TRY(check(row[i], i));
      if (i != 0) lines += '\t';
      append_copy_value(lines, row[i], *types[i]);
    }
    lines += '\n';
    return {};
  }

  [[nodiscard]] Result<> check(const Parameter& value, std::size_t column) const {
    using enum Parameter::Form;
    const auto refuse = [&](std::string_view why) {
      return mismatch(fmt::format("column {}: {}", quoted_names[column], why));
    };
    const bool is_bytea = types[column]->layout == Layout::bytea;
    if (value.form == refused) return refuse(value.value);
    if (value.form == bytes && !is_bytea) return refuse("bytes can go only to a bytea");
    if (value.form == strings && is_bytea) return refuse("pass an array of postgres::Bytes for a bytea[]");
    return {};
  }
};

Result<CopyColumns> find_columns(const Context& ctx, Connection& connection, std::string_view table,
                                 std::span<const std::string_view> names) {
  DUNLIN_TRY(check_sql(table));
  const Reply description = DUNLIN_TRY(describe(ctx, connection, fmt::format("SELECT * FROM {}", table).c_str()));
  const ColumnTypes all = DUNLIN_TRY(column_types(ctx, connection, description.get()));
  CopyColumns columns;
  for (const std::string_view name : names) {
    const int column = DUNLIN_TRY(Rows(description.get(), all).find_column(name));
    columns.quoted_names.push_back(quoted_name(PQfname(description.get(), column)));
    columns.types.push_back(all[static_cast<std::size_t>(column)]);
  }
  return columns;
}

}  // namespace
}  // namespace detail

Result<std::uint64_t> Session::copy_in(const Context& ctx, std::string_view sql,
                                       const std::function<Result<>(CopyWriter&)>& fill) const {
  std::uint64_t count = 0;
  DUNLIN_TRY(run_in_span(ctx, sql, Use::streaming, [&](detail::Connection& connection) {
    return detail::assign(count, detail::run_copy_in(ctx, connection, sql, fill));
  }));
  return count;
}

Result<std::uint64_t> Session::copy_to(const Context& ctx, std::string_view sql,
                                       const std::function<Result<>(std::string_view)>& write) const {
  std::uint64_t count = 0;
  DUNLIN_TRY(run_in_span(ctx, sql, Use::streaming, [&](detail::Connection& connection) {
    return detail::assign(count, detail::run_copy_out(ctx, connection, sql, write));
  }));
  return count;
}

Result<std::uint64_t> Session::copy_rows_from(const Context& ctx, std::string_view table,
                                              std::span<const std::string_view> names,
                                              const std::function<Result<>(const AddRow&)>& fill) const {
  std::uint64_t count = 0;
  DUNLIN_TRY(run_in_span(ctx, "COPY", Use::streaming, [&](detail::Connection& connection) -> Result<> {
    const detail::CopyColumns columns = DUNLIN_TRY(detail::find_columns(ctx, connection, table, names));
    const auto write_rows = [&](CopyWriter& out) -> Result<> {
      std::string lines;
      DUNLIN_TRY(fill([&](std::span<const detail::Parameter> row) -> Result<> {
        DUNLIN_TRY(columns.append_row(lines, row));
        return lines.size() < detail::copy_piece_size ? Result<>() : out.write(ctx, std::exchange(lines, {}));
      }));
      return out.write(ctx, lines);
    };
    const std::string sql = fmt::format("COPY {} ({}) FROM STDIN", table, fmt::join(columns.quoted_names, ", "));
    return detail::assign(count, detail::run_copy_in(ctx, connection, sql, write_rows));
  }));
  return count;
}

}  // namespace dunlin::postgres

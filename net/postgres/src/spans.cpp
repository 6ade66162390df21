#include "spans.hpp"

#include <boost/algorithm/string/case_conv.hpp>

namespace dunlin::postgres::detail {
namespace {

constexpr std::size_t longest_recorded_sql = 2048;

bool is_digit(char each) noexcept {
  return each >= '0' && each <= '9';
}

bool is_in_word(char each) noexcept {
  return is_digit(each) || each == '_' || (each & 0x80) != 0 || ((each | 0x20) >= 'a' && (each | 0x20) <= 'z');
}

std::size_t past(std::string_view sql, std::string_view end, std::size_t from) noexcept {
  const std::size_t found = sql.find(end, from);
  return found != std::string_view::npos ? found + end.size() : sql.size();
}

/// The size of the literal or the comment that `sql` begins with, or zero. Whether a backslash escapes a quote depends
/// on the session, so a string that has one is taken to run to the end, as is a comment inside a comment.
std::size_t size_of_secret(std::string_view sql) {
  const auto word_end = [sql](std::size_t from) {
    return static_cast<std::size_t>(std::find_if_not(sql.begin() + from, sql.end(), is_in_word) - sql.begin());
  };
  const auto unless_it_has = [sql](std::string_view doubt, std::size_t size) {
    return sql.substr(1, size - 1).contains(doubt) ? sql.size() : size;
  };
  if (sql.starts_with('\'')) return unless_it_has("\\", past(sql, "'", 1));
  if (sql.starts_with("--")) return past(sql, "\n", 0);
  if (sql.starts_with("/*")) return unless_it_has("/*", past(sql, "*/", 2));
  if (is_digit(sql.front())) return word_end(0);
  const std::size_t tag = sql.starts_with('$') ? word_end(1) + 1 : 0;
  const bool is_dollar_quote = tag != 0 && tag <= sql.size() && sql[tag - 1] == '$';
  return is_dollar_quote ? past(sql, sql.substr(0, tag), tag) : 0;
}

std::string without_literals(std::string_view sql) {
  std::string shown;
  while (!sql.empty() && shown.size() < longest_recorded_sql) {
    std::size_t size = size_of_secret(sql);
    if (size != 0) {
      shown += sql.starts_with('-') || sql.starts_with('/') ? ' ' : '?';
    } else {
      const bool is_word = is_in_word(sql.front()) || sql.front() == '$';
      size = sql.front() == '"' ? past(sql, "\"", 1) : 1;
      while (is_word && size < sql.size() && (is_in_word(sql[size]) || sql[size] == '$')) ++size;
      shown += sql.substr(0, size);
    }
    sql.remove_prefix(size);
  }
  return shown;
}

}  // namespace

trace::Span begin_span(const Context& ctx, std::string_view sql) {
  const std::string_view start = sql.substr(std::min(sql.find_first_not_of(" \t\r\n("), sql.size()), 16);
  std::string operation(start.begin(), std::ranges::find_if_not(start, is_in_word));
  boost::to_upper(operation, std::locale::classic());
  trace::Span span(ctx, operation.empty() ? "postgresql" : operation, {}, trace::Kind::client);
  if (span.is_recording())
    trace::set(span, {{"db.system.name", "postgresql"}, {"db.query.text", without_literals(sql)}});
  if (span.is_recording() && !operation.empty()) trace::set(span, {{"db.operation.name", operation}});
  return span;
}

void note_failure(const trace::Span& span, const Error& error) {
  trace::fail(span, error);
  if (const auto* said = error.find_detail<ServerError>()) {
    trace::set(span, {{"db.response.status_code", said->sqlstate}, {"error.type", said->sqlstate}});
  }
}

void note_server(const Context& ctx, const Connection& connection) {
  const PGconn* conn = connection.get();
  if (!trace::is_on() || conn == nullptr) return;
  trace::set(ctx, {{"db.namespace", PQdb(conn)},
                   {"server.address", PQhost(conn)},
                   {"server.port", std::strtol(PQport(conn), nullptr, 10)}});
}

}  // namespace dunlin::postgres::detail

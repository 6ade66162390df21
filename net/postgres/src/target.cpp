#include "target.hpp"

#include <dunlin/core/blocking.hpp>

#include <boost/algorithm/string/trim.hpp>
#include <cerrno>
#include <cstdlib>

#include "error.hpp"

namespace dunlin::postgres::detail {
namespace {

std::unexpected<Error> bad_connection_string(std::string_view why) {
  return fail(std::errc::invalid_argument, fmt::format("the PostgreSQL connection string is not valid: {}", why));
}

/// libpq quotes the part that it could not read, which may be the password. A translation has other quotation marks.
std::string without_quotations(std::string message) {
  if (message.starts_with("missing \"=\"")) return "it must be a postgresql:// URL, or key=value pairs";
  message.erase(std::ranges::find_if(message, [](unsigned char each) { return each == '"' || each >= 0x80; }),
                message.end());
  return boost::trim_right_copy_if(message, boost::is_any_of(": \n"));
}

/// libpq would take the rest of such a password for a host, a port or a database, and name that in its errors.
bool has_unescaped_password(std::string_view text) {
  if (!text.starts_with("postgres://") && !text.starts_with("postgresql://")) return false;
  const std::string_view rest = text.substr(text.find("//") + 2);
  const std::size_t end_of_user = rest.find_first_of("@/");
  if (end_of_user == std::string_view::npos) return false;
  const std::string_view after = rest.substr(end_of_user + 1);
  const std::string_view before_at = after.substr(0, after.find('@'));
  const bool is_in_query =
      before_at.contains('?') && before_at.find('=', before_at.find('?')) != std::string_view::npos;
  return after.contains('@') && !is_in_query;
}

Result<OwnedConn> connect_and_block(const std::string& text) {
  // The string overrides what comes before `dbname`, and libpq ignores a null value. The keepalives find a server that
  // has vanished within 30 s.
  const char* timeout = std::getenv("PGCONNECT_TIMEOUT") == nullptr ? "5" : nullptr;  // NOLINT(concurrency-mt-unsafe)
  constexpr std::array<const char*, 8> keys = {
      "connect_timeout", "keepalives_idle", "keepalives_interval", "keepalives_count", "fallback_application_name",
      "client_encoding", "dbname"};
  const std::array<const char*, 8> values = {timeout, "15",        "5", "3", program_invocation_short_name,
                                             "UTF8",  text.c_str()};
  OwnedConn conn(PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1));
  if (PQstatus(conn.get()) == CONNECTION_OK) return conn;
  return failure(Code::unavailable, "cannot connect to PostgreSQL: " + in_one_line(PQerrorMessage(conn.get())));
}

}  // namespace

Result<Target> Target::parse(std::string_view text) {
  std::string trimmed = boost::trim_copy(std::string(text), std::locale::classic());
  if (trimmed.contains('\0')) return bad_connection_string("it has a NUL");
  if (has_unescaped_password(trimmed)) return bad_connection_string("in a password, write @ as %40 and / as %2F");
  const bool is_database_name = trimmed.find_first_of("=:/@ ") == std::string::npos;
  if (is_database_name) return Target(std::move(trimmed));

  char* complaint = nullptr;
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(trimmed.c_str(), &complaint), PQconninfoFree);
  const std::unique_ptr<char, decltype(&PQfreemem)> owned_complaint(complaint, PQfreemem);
  if (!options) return bad_connection_string(without_quotations(complaint != nullptr ? complaint : "out of memory"));
  // In postgresql://user:password, with no host, it is the port.
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val == nullptr || std::string_view(option->keyword) != "port") continue;
    if (std::string_view(option->val).find_first_not_of("0123456789, ") != std::string_view::npos) {
      return bad_connection_string("the port is not a number");
    }
  }
  return Target(std::move(trimmed));
}

// libpq can also connect without blocking, but it then ignores connect_timeout, and so never gets past a silent host.
// It would block anyway, to look up names and to read files.
Result<OwnedConn> Target::dial(const Context& ctx) const {
  return blocking(ctx, [text = text_] { return connect_and_block(text); });
}

}  // namespace dunlin::postgres::detail

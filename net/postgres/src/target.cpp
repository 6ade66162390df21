#include "target.hpp"

#include <dunlin/core/blocking.hpp>

#include <boost/algorithm/string.hpp>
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

/// A slip can put the password in another setting: the port in `postgresql://user:password`, or the user in
/// `user= password=secret`.
Result<> check_setting(std::string_view name, std::string_view value) {
  if (name == "port" && value.find_first_not_of("0123456789, ") != std::string_view::npos) {
    return bad_connection_string("the port is not a number");
  }
  if (name.ends_with("password") || name == "options" || !boost::icontains(value, "password=", std::locale::classic()))
    return {};
  return bad_connection_string(fmt::format("{} is empty, or is not separated from the password", name));
}

Result<OwnedConn> connect_and_block(const std::string& text) {
  const char* timeout = std::getenv("PGCONNECT_TIMEOUT") == nullptr ? "5" : nullptr;  // NOLINT(concurrency-mt-unsafe)
  const std::string send_timeout = std::to_string(send_timeout_ms);
  // The string overrides what comes before `dbname`, and libpq ignores a null value.
  const auto settings = std::to_array<std::pair<const char*, const char*>>({
      {"connect_timeout", timeout},
      {"keepalives_idle", "15"},
      {"keepalives_interval", "5"},
      {"keepalives_count", "3"},
      {"tcp_user_timeout", send_timeout.c_str()},
      {"fallback_application_name", program_invocation_short_name},
      {"client_encoding", "UTF8"},
      {"dbname", text.c_str()},
      {nullptr, nullptr},
  });
  std::array<const char*, settings.size()> keys{};
  std::array<const char*, settings.size()> values{};
  for (std::size_t i = 0; i < settings.size(); ++i) std::tie(keys[i], values[i]) = settings[i];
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
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) DUNLIN_TRY(check_setting(option->keyword, option->val));
  }
  return Target(std::move(trimmed));
}

// libpq can also connect without blocking, but it then ignores connect_timeout, and so never gets past a silent host.
// It would block anyway, to look up names and to read files.
Result<OwnedConn> Target::dial(const Context& ctx) const {
  return blocking(ctx, [text = text_] { return connect_and_block(text); });
}

}  // namespace dunlin::postgres::detail

#include "error.hpp"

#include <dunlin/postgres/detail/fields.hpp>

#include <ranges>

namespace dunlin::postgres {
namespace {

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "postgres"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<Code>(code)) {
      case Code::no_rows: return "the query gave no row";
      case Code::too_many_rows: return "the query gave more than one row";
      case Code::mismatch: return "a value does not fit its type";
      case Code::unique_violation: return "a key is already taken";
      case Code::foreign_key_violation: return "a row refers to a row that does not exist";
      case Code::constraint_violation: return "a row breaks a constraint";
      case Code::invalid_data: return "PostgreSQL refused a value";
      case Code::conflict: return "the transaction conflicts with another";
      case Code::server_error: return "PostgreSQL reported an error";
      case Code::unavailable: return "PostgreSQL is unavailable";
      case Code::outcome_unknown: return "it is not known whether PostgreSQL committed";
    }
    return "unknown error";
  }

  [[nodiscard]] std::error_condition default_error_condition(int code) const noexcept override {
    if (static_cast<Code>(code) == Code::unavailable) return Error(Errc::full).code().default_error_condition();
    return {code, *this};
  }
};

Code code_of(std::string_view sqlstate) {
  if (sqlstate == "23505") return Code::unique_violation;
  if (sqlstate == "23503") return Code::foreign_key_violation;
  if (sqlstate == "40001" || sqlstate == "40P01") return Code::conflict;
  if (sqlstate.starts_with("23")) return Code::constraint_violation;
  return sqlstate.starts_with("22") ? Code::invalid_data : Code::server_error;
}

}  // namespace

std::error_code make_error_code(Code code) noexcept {
  static const Category category;
  return {static_cast<int>(code), category};
}

bool outcome_is_unknown(const Error& error) noexcept {
  for (const Error* each = &error; each != nullptr; each = each->cause()) {
    if (*each == Code::outcome_unknown) return true;
  }
  return false;
}

namespace detail {

std::unexpected<Error> failure(Code code, std::string message) {
  return fail(make_error_code(code), std::move(message));
}

std::unexpected<Error> mismatch(std::string why) {
  return failure(Code::mismatch, std::move(why));
}

std::string_view diagnostic(const PGresult* reply, int field) noexcept {
  const char* text = PQresultErrorField(reply, field);
  return text != nullptr ? text : "";
}

// libpq's own message is not used, because it quotes the SQL, which may hold a secret.
Error error_of(const PGresult* reply) {
  const auto text = [reply](int field) { return std::string(diagnostic(reply, field)); };
  ServerError said{.sqlstate = text(PG_DIAG_SQLSTATE),
                   .message = text(PG_DIAG_MESSAGE_PRIMARY),
                   .detail = text(PG_DIAG_MESSAGE_DETAIL),
                   .hint = text(PG_DIAG_MESSAGE_HINT),
                   .context = text(PG_DIAG_CONTEXT),
                   .constraint = text(PG_DIAG_CONSTRAINT_NAME),
                   .table = text(PG_DIAG_TABLE_NAME),
                   .column = text(PG_DIAG_COLUMN_NAME)};
  const Code code = code_of(said.sqlstate);
  std::string message = fmt::format("{} (SQLSTATE {})", said.message, said.sqlstate);
  // It names the parameter, or the line and column of a COPY.
  if (code == Code::invalid_data && !said.context.empty() && !said.context.contains('\n')) {
    message += ", in " + said.context;
  }
  return Error(make_error_code(code), std::move(message)).with_detail(std::move(said));
}

std::string in_one_line(std::string_view message) {
  std::string joined;
  for (const auto piece : std::views::split(message, '\n')) {
    const std::string_view line(piece.begin(), piece.end());
    if (!line.empty() && !line.starts_with('\t')) joined.append(joined.empty() ? "" : "; ").append(line);
  }
  return joined;
}

}  // namespace detail
}  // namespace dunlin::postgres

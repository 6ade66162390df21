#include "binding.hpp"

#include <charconv>

#include "column_types.hpp"
#include "parameters.hpp"

namespace dunlin::postgres::detail {
namespace {

constexpr int text_format = 0;
constexpr int binary_format = 1;

std::vector<Oid> parameter_types_of(const PGresult* description) {
  std::vector<Oid> types;
  for (int each = 0; each < PQnparams(description); ++each) types.push_back(PQparamtype(description, each));
  return types;
}

template <class Number>
bool is_printed_form(const std::string& text) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  if constexpr (std::floating_point<Number>) return floating_parameter(fmt::to_string(number)).value == text;
  return fmt::to_string(number) == text;
}

// A prepared statement keeps the types that were inferred for its parameters, whatever becomes of the columns. After a
// `real` had been widened, it would go on rounding, with no error. So it is used only for a value that its type holds
// whole. The server then casts that value to a changed column just as it cast the column's old rows.
bool holds_whole(Oid oid, const Parameter& parameter) {
  constexpr Oid first_user_defined = 16384;
  constexpr Oid real = 700;
  constexpr std::size_t size_of_date = 10;
  if (parameter.type != TypeId::inferred || parameter.form == Parameter::Form::null) return true;
  const ColumnType* type = built_in_type(oid);
  if (type == nullptr) return oid >= first_user_defined;
  const std::string& text = parameter.value;
  const bool is_ours = parameter.form == Parameter::Form::literal && !type->is_array;
  switch (type->layout) {
    case Layout::text: return !type->may_trim;
    case Layout::integer: return type->is_array || is_printed_form<std::int64_t>(text);
    case Layout::floating: return oid == real ? is_printed_form<float>(text) : is_printed_form<double>(text);
    case Layout::date: return text.size() == size_of_date || (is_ours && text.ends_with(" 00:00:00.000000+00"));
    case Layout::timestamp: return is_ours && !text.contains('+');
    case Layout::timestamptz: return is_ours && text.contains('+');
    case Layout::time: return is_ours && !text.contains(' ');
    default: return true;
  }
}

// Nor does the server say when a comparison has become wrong, as with a `text` parameter after its column has become
// `citext`. So inferred types are trusted only for a short time, since another program may change the schema.
bool has_expired(const KeptStatement& kept, std::span<const Oid> declared) {
  constexpr Duration trust_in_inferred_types = 1s;
  if (std::ranges::find(declared, std::to_underlying(TypeId::inferred)) == declared.end()) return false;
  return kept.prepared_at <=
         std::max(last_schema_change.load(), std::chrono::steady_clock::now() - trust_in_inferred_types);
}

}  // namespace

Result<> Binding::bind(const Context& ctx, Connection& connection, const Statement& statement, bool may_be_kept,
                       Descriptions& described) {
  DUNLIN_TRY(check_sql(statement.sql));
  for (const Parameter& each : statement.parameters) types_.push_back(std::to_underlying(each.type));
  key_.reserve(statement.sql.size() + 1 + types_.size() * sizeof(Oid));
  key_.append(statement.sql).append(1, '\0');
  key_.append(reinterpret_cast<const char*>(types_.data()), types_.size() * sizeof(Oid));
  size_ = key_.size();
  result_format_ = statement.read ? binary_format : text_format;  // a few types have no binary format

  if (may_be_kept) kept_ = connection.statements.find(key_);
  if (kept_ != nullptr && kept_->is_prepared && has_expired(*kept_, {types_.data(), types_.size()})) {
    // The server keeps what is retired, so a cache that cannot be emptied yet takes no more.
    if (connection.statements.needs_emptying()) {
      kept_ = nullptr;
    } else {
      connection.statements.retire(*kept_);
    }
  }
  if (kept_ != nullptr && kept_->is_prepared) {
    is_reused_ = std::ranges::equal(kept_->parameter_types, statement.parameters, holds_whole);
    if (!is_reused_) kept_ = nullptr;
  }
  for (const Parameter& each : statement.parameters) {
    const int format = DUNLIN_TRY(format_of(ctx, connection, each, described));
    values_.push_back(each.form == Parameter::Form::null ? nullptr : each.value.c_str());
    lengths_.push_back(static_cast<int>(each.value.size()));
    formats_.push_back(format);
    size_ += each.value.size();
  }
  return {};
}

// A string may be meant for a bytea. The server is asked only if that would make a difference.
Result<int> Binding::format_of(const Context& ctx, Connection& connection, const Parameter& parameter,
                               Descriptions& described) const {
  using enum Parameter::Form;
  const std::size_t index = values_.size();
  const auto refuse = [index](Code code, std::string_view why) {
    return failure(code, fmt::format("parameter ${}: {}", index + 1, why));
  };
  if (parameter.form == refused) return refuse(Code::mismatch, parameter.value);
  if (parameter.value.size() >= std::size_t{1} << 30) return refuse(Code::mismatch, "the server takes less than 1 GiB");
  if (parameter.form == bytes) return binary_format;
  if (parameter.form != strings && (parameter.form != string || suits_any_type(parameter.value))) return text_format;

  std::vector<Oid>& inferred = is_reused_ ? kept_->parameter_types : described[key_];
  if (inferred.empty()) inferred = parameter_types_of(DUNLIN_TRY(describe(ctx, connection)).get());
  const ColumnType* type = DUNLIN_TRY(find_type(ctx, connection, inferred.at(index)));
  if (type->layout == Layout::bytea) {
    if (!type->is_array && parameter.form == string) return binary_format;
    return refuse(Code::mismatch, "pass an array of postgres::Bytes for a bytea[]");
  }
  if (parameter.value.contains('\0')) return refuse(Code::invalid_data, "text cannot hold a NUL");
  return text_format;
}

Result<Reply> Binding::describe(const Context& ctx, Connection& connection) const {
  return detail::describe(ctx, connection, sql(), {types_.data(), types_.size()});
}

Result<> Binding::send(const Context& ctx, Connection& connection) {
  PGconn* conn = connection.get();
  if (kept_ == nullptr) {
    return connection.sent(ctx,
                           PQsendQueryParams(conn, sql(), count(), types_.data(), values_.data(), lengths_.data(),
                                             formats_.data(), result_format_),
                           size_);
  }
  const bool is_new = !std::exchange(kept_->is_prepared, true);
  if (is_new) kept_->name = connection.statements.new_name();  // an attempt that was cancelled may have taken the last
  const char* name = kept_->name.c_str();
  if (is_new) {
    kept_->prepared_at = std::chrono::steady_clock::now();
    DUNLIN_TRY(connection.sent(ctx, PQsendPrepare(conn, name, sql(), count(), types_.data())));
    DUNLIN_TRY(connection.sent(ctx, PQsendDescribePrepared(conn, name)));
    preparation_replies_ = 2;
  }
  return connection.sent(
      ctx, PQsendQueryPrepared(conn, name, count(), values_.data(), lengths_.data(), formats_.data(), result_format_),
      size_);
}

bool Binding::take_preparation(const PGresult* reply) {
  if (preparation_replies_ == 0) return false;
  --preparation_replies_;
  kept_->is_prepared = PQresultStatus(reply) == PGRES_COMMAND_OK;
  kept_->parameter_types = parameter_types_of(reply);
  return true;
}

// A value that the old type of a parameter refuses is far more often bad than the type is stale. So that forgets only
// one statement, and does not make a transaction run again.
bool Binding::may_be_stale(Connection& connection, const PGresult* reply) const {
  if (kept_ == nullptr || PQresultStatus(reply) != PGRES_FATAL_ERROR) return false;
  const std::string_view sqlstate = diagnostic(reply, PG_DIAG_SQLSTATE);
  const std::string_view context = diagnostic(reply, PG_DIAG_CONTEXT);
  const std::string_view source = diagnostic(reply, PG_DIAG_SOURCE_FUNCTION);
  if (is_reused_ && sqlstate.starts_with("22") && context.contains(" $") &&
      context.find_first_of("\n\"") == std::string_view::npos) {
    connection.statements.retire(*kept_);
    return true;
  }
  if (!context.empty()) return false;                          // it comes from inside a function
  const bool is_missing = source == "FetchPreparedStatement";  // or another caller in the group failed to prepare it
  if (!is_reused_) return is_missing;
  const bool is_of_analysis = sqlstate.starts_with("42") && !diagnostic(reply, PG_DIAG_STATEMENT_POSITION).empty();
  if (!is_missing && !is_of_analysis && source != "RevalidateCachedQuery") return false;
  return connection.statements.is_stale = true;
}

Result<Reply> describe(const Context& ctx, Connection& connection, const char* sql, std::span<const Oid> declared) {
  // In one pipeline, so that a pooler sends both messages to the same process.
  PGconn* conn = connection.get();
  DUNLIN_TRY(connection.start(ctx, Stakes::none));
  DUNLIN_TRY(connection.sent(ctx, PQenterPipelineMode(conn)));
  DUNLIN_TRY(connection.sent(ctx, PQsendPrepare(conn, "", sql, static_cast<int>(declared.size()), declared.data())));
  DUNLIN_TRY(connection.sent(ctx, PQsendDescribePrepared(conn, "")));
  DUNLIN_TRY(connection.sync(ctx));
  Reply last;
  DUNLIN_TRY(connection.finish(ctx, [&last](Reply reply) { last = std::move(reply); }));
  return last;
}

}  // namespace dunlin::postgres::detail

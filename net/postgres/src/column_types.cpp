#include "column_types.hpp"

namespace dunlin::postgres::detail {
namespace {

struct BuiltInType {
  Oid oid;
  Oid array_oid;
  std::string_view name;
  std::string_view sender;  // the server's function that lays a value out
  Layout layout;
  bool may_trim = false;
};

constexpr auto built_in_types = std::to_array<BuiltInType>({
    {16, 1000, "boolean", "boolsend", Layout::boolean},
    {17, 1001, "bytea", "byteasend", Layout::bytea},
    {18, 1002, "\"char\"", "charsend", Layout::text, true},
    {19, 1003, "name", "namesend", Layout::text, true},
    {20, 1016, "bigint", "int8send", Layout::integer},
    {21, 1005, "smallint", "int2send", Layout::integer},
    {23, 1007, "integer", "int4send", Layout::integer},
    {25, 1009, "text", "textsend", Layout::text},
    {114, 199, "json", "json_send", Layout::text},
    {700, 1021, "real", "float4send", Layout::floating},
    {701, 1022, "double precision", "float8send", Layout::floating},
    {1042, 1014, "character", "bpcharsend", Layout::text, true},
    {1043, 1015, "character varying", "varcharsend", Layout::text},
    {1082, 1182, "date", "date_send", Layout::date},
    {1083, 1183, "time", "time_send", Layout::time},
    {1114, 1115, "timestamp", "timestamp_send", Layout::timestamp},
    {1184, 1185, "timestamptz", "timestamptz_send", Layout::timestamptz},
    {1186, 1187, "interval", "interval_send", Layout::interval},
    {1700, 1231, "numeric", "numeric_send", Layout::numeric},
    {2950, 2951, "uuid", "uuid_send", Layout::uuid},
    {3802, 3807, "jsonb", "jsonb_send", Layout::jsonb},
});

const std::unordered_map<Oid, ColumnType> built_in_by_oid = [] {
  std::unordered_map<Oid, ColumnType> all;
  for (const BuiltInType& each : built_in_types) {
    all[each.oid] = {.name = std::string(each.name), .layout = each.layout, .may_trim = each.may_trim};
    all[each.array_oid] = {
        .name = std::string(each.name) + "[]", .layout = each.layout, .is_array = true, .may_trim = each.may_trim};
  }
  return all;
}();

Layout layout_sent_by(std::string_view sender) {
  if (sender == "enum_send") return Layout::text;
  const auto* found = std::ranges::find(built_in_types, sender, &BuiltInType::sender);
  return found != built_in_types.end() ? found->layout : Layout::unknown;
}

/// A domain has the sender of its base, and citext has that of text.
Result<ColumnType> look_up(const Context& ctx, Connection& connection, Oid oid) {
  const std::string sql = fmt::format(R"(
    SELECT pg_catalog.format_type(t.oid, NULL), sender.prosrc, element.oid IS NOT NULL
    FROM pg_catalog.pg_type t
    LEFT JOIN pg_catalog.pg_type element ON element.typarray = t.oid
    LEFT JOIN pg_catalog.pg_proc sender ON sender.oid = coalesce(element.typsend, t.typsend)
    WHERE t.oid = {})",
                                      oid);
  ColumnType type{.name = "unknown"};
  DUNLIN_TRY(connection.run_script(ctx, sql, Stakes::none, [&type](Reply reply) {
    if (PQntuples(reply.get()) != 1) return;
    const auto text = [&](int column) { return std::string(PQgetvalue(reply.get(), 0, column)); };
    type = {.name = text(0), .layout = layout_sent_by(text(1)), .is_array = text(2) == "t"};
  }));
  return type;
}

}  // namespace

const ColumnType* built_in_type(Oid oid) noexcept {
  const auto found = built_in_by_oid.find(oid);
  return found != built_in_by_oid.end() ? &found->second : nullptr;
}

Result<const ColumnType*> find_type(const Context& ctx, Connection& connection, Oid oid) {
  if (const ColumnType* type = built_in_type(oid)) return type;
  if (!connection.looked_up_types.contains(oid)) {
    ColumnType type = DUNLIN_TRY(look_up(ctx, connection, oid));
    connection.looked_up_types[oid] = std::move(type);
  }
  return &connection.looked_up_types[oid];
}

Result<ColumnTypes> column_types(const Context& ctx, Connection& connection, const PGresult* reply) {
  ColumnTypes types(static_cast<std::size_t>(PQnfields(reply)));
  for (int column = 0; const ColumnType*& type : types)
    type = DUNLIN_TRY(find_type(ctx, connection, PQftype(reply, column++)));
  return types;
}

}  // namespace dunlin::postgres::detail

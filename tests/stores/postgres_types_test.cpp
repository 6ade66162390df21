#include <dunlin/postgres/json.hpp>

#include <set>

#include "stores/support.hpp"

namespace test::types {

enum class Mood { sad, happy };
BOOST_DESCRIBE_ENUM(Mood, sad, happy)

struct Pet {
  std::int64_t id = 0;
  std::string petName;  // NOLINT(readability-identifier-naming): the server folds its case
  std::optional<int> age;

  bool operator==(const Pet&) const = default;
};
BOOST_DESCRIBE_STRUCT(Pet, (), (id, petName, age))

struct Invoice {
  postgres::Uuid id;
  postgres::Numeric total;
  postgres::Json<Pet> pet;
};
BOOST_DESCRIBE_STRUCT(Invoice, (), (id, total, pet))

struct Even {
  int number = 0;

  bool operator==(const Even&) const = default;
};

}  // namespace test::types

template <>
struct dunlin::postgres::Converter<test::types::Even> {
  static int to_sql(test::types::Even even) { return even.number; }
  static Result<test::types::Even> from_sql(int number) {
    if (number % 2 != 0) return fail(std::errc::invalid_argument, "it is odd");
    return test::types::Even{number};
  }
};

namespace test::types {

using namespace std::chrono;
using postgres::Code;
using postgres::Numeric;

/// The server's own reading of `literal` is the judge of both directions.
template <class T>
void expect_same(const Context& ctx, const postgres::Database& db, std::string_view type, std::string_view literal,
                 const T& value) {
  SCOPED_TRACE(fmt::format("{} {}", type, literal));
  const std::string wanted = fmt::format("$q${}$q$::{}", literal, type);
  EXPECT_TRUE(must(db.query_one<T>(ctx, "SELECT " + wanted)) == value);
  must(db.exec_script(ctx, fmt::format("CREATE TABLE sample (value {})", type)));
  for (int run = 0; run < 2; ++run)
    must(db.exec(ctx, fmt::format("INSERT INTO sample VALUES ($1) -- {}", type), value));
  must(db.copy_rows(ctx, "sample", {"value"}, std::array{std::tuple(value)}));
  EXPECT_EQ(
      must(db.query_one<int>(ctx, fmt::format("SELECT count(*) FROM sample WHERE value::text = ({})::text", wanted))),
      3);
  must(db.exec_script(ctx, "DROP TABLE sample"));
}

template <class T>
void expect_mismatch(const Context& ctx, const postgres::Database& db, std::string_view value, std::string_view why) {
  const Result<T> read = db.query_one<T>(ctx, fmt::format("SELECT {} AS culprit", value));
  ASSERT_FALSE(read) << value;
  EXPECT_TRUE(read.error() == Code::mismatch) << read.error();
  EXPECT_THAT(read.error().message(), AllOf(StartsWith("column \"culprit\""), HasSubstr(why)));
}

// None of these may change a value.
constexpr std::string_view odd_settings =
    "options='-c DateStyle=SQL,DMY -c TimeZone=Asia/Kathmandu -c IntervalStyle=sql_standard -c extra_float_digits=-3 "
    "-c bytea_output=escape -c standard_conforming_strings=off'";

GO_TEST(PostgresTypes, NumbersKeepEveryDigit) {
  const postgres::Database db = fresh_database(ctx, {}, odd_settings);
  expect_same<std::int16_t>(ctx, db, "smallint", "-32768", -32768);
  expect_same(ctx, db, "integer", "2147483647", INT32_MAX);
  expect_same(ctx, db, "bigint", "-9223372036854775808", INT64_MIN);
  expect_same(ctx, db, "numeric", "18446744073709551615", UINT64_MAX);
  expect_same<std::uint8_t>(ctx, db, "bigint", "255", 255);
  expect_same(ctx, db, "boolean", "true", true);
  expect_same(ctx, db, "real", "0.1", 0.1F);
  for (const double each : {0.1 + 0.2, -1e308, 5e-324, HUGE_VAL})
    expect_same(ctx, db, "float8", fmt::to_string(each), each);
  EXPECT_TRUE(std::isnan(must(db.query_one<double>(ctx, "SELECT $1::float8", -std::nan("")))));
  expect_same(ctx, db, "numeric", "19.99", 19.99);
  expect_same(ctx, db, "numeric", "1e20", 1e20);
  EXPECT_EQ(must(db.query_one<int>(ctx, "SELECT sum(n)::numeric(9, 2) FROM generate_series(1::bigint, 4) n")), 10);
  for (const char* each : {"0", "0.00", "-0.00001230", "10000", "100000000.0001", "NaN", "-Infinity",
                           "123456789012345678901234567890.123456789012345678901234567890"}) {
    expect_same(ctx, db, "numeric", each, Numeric{each});
  }
  using Both = std::pair<Numeric, std::string>;
  const std::vector<Both> sample = must(db.query<Both>(ctx, R"(
    SELECT x, x::text FROM generate_series(1, 3000) n,
      LATERAL (SELECT round((n * 7919 % 20011 - 10000) * 10.0 ^ (n % 41 - 20), n % 23) AS x) made)"));
  for (const auto& [number, text] : sample) EXPECT_EQ(number.text, text);
}

GO_TEST(PostgresTypes, TextAndBytesStayAsTheyAre) {
  const postgres::Database db = fresh_database(ctx, {}, odd_settings);
  for (const std::string each : {"", "'); DROP TABLE sample; --", "\\N", "a\tb\r\n\\.\n", "Ünï \\x41 🙂", "NULL"}) {
    expect_same(ctx, db, "text", each, each);
  }
  expect_same(ctx, db, "bytea", "\\x00ff5c", postgres::Bytes{std::byte{0}, std::byte{255}, std::byte{'\\'}});
  expect_same(ctx, db, "bytea", "", postgres::Bytes());
  expect_same<std::string>(ctx, db, "bytea", "\\x5c783431", "\\x41");
  expect_same<std::string>(ctx, db, "bytea", "\\x6100ff", {"a\0\xff", 3});
  must(db.exec_script(ctx, "CREATE DOMAIN blob AS bytea"));
  expect_same<std::string>(ctx, db, "blob", "\\x5c783431", "\\x41");
  const std::string large(5 << 20, 'x');
  EXPECT_TRUE(must(db.query_one<std::string>(ctx, "SELECT $1", large)) == large);

  EXPECT_THAT(message_of(db.exec(ctx, "SELECT $1::int, $2::text", 1, std::string("a\0b", 3))),
              HasSubstr("$2: text cannot hold a NUL"));
  EXPECT_TRUE(db.exec(ctx, "SELECT $1::text", "\xff").error() == Code::invalid_data);
  EXPECT_THAT(message_of(db.exec(ctx, "SELECT $1::bytea[]", std::vector<std::string>{"\\x41"})),
              HasSubstr("postgres::Bytes"));
  EXPECT_THAT(message_of(db.exec(ctx, std::string_view("SELECT 1\0 WHERE false", 21))), HasSubstr("NUL"));
}

GO_TEST(PostgresTypes, TimesDoNotDependOnTheSessionsSettings) {
  const postgres::Database db = fresh_database(ctx, {}, odd_settings);
  const sys_days day = 2026y / 2 / 3;
  expect_same(ctx, db, "timestamptz", "2026-02-03 05:05:06.000007+01", day + 4h + 5min + 6s + 7us);
  expect_same(ctx, db, "timestamptz", "1969-12-31 23:59:59.999+00", system_clock::time_point(-1ms));
  expect_same(ctx, db, "timestamptz", "0044-03-15 12:00+00 BC", sys_seconds(sys_days(-43y / 3 / 15) + 12h));
  expect_same(ctx, db, "timestamp", "2026-02-03 04:00", local_seconds(local_days(2026y / 2 / 3) + 4h));
  expect_same(ctx, db, "date", "2026-02-03", day);
  EXPECT_TRUE(must(db.query_one<sys_seconds>(ctx, "SELECT $1::timestamptz", day)) == day);
  expect_same(ctx, db, "date", "0001-02-03", 1y / 2 / 3);
  expect_same(ctx, db, "interval", "-100 hours -1 ms", -100h - 1ms);
  expect_same(ctx, db, "time", "13:14:15", 13h + 14min + 15s);
  EXPECT_EQ(must(db.query_one<hours>(ctx, "SELECT interval '2 days 1 hour'")), 49h);
  EXPECT_THAT(message_of(db.exec(ctx, "SELECT $1::date", 2026y / 2 / 30)), HasSubstr("$1: there is no such date"));
  EXPECT_THAT(message_of(db.exec(ctx, "SELECT $1::timestamptz", sys_seconds::max())),
              HasSubstr("$1: the time is out of range"));
}

GO_TEST(PostgresTypes, ArraysEnumsUuidsAndJson) {
  const postgres::Database db = fresh_database(ctx, {}, odd_settings);
  must(db.exec_script(ctx, "CREATE TYPE mood AS ENUM ('sad', 'happy', 'odd'); CREATE DOMAIN count AS int"));
  expect_same(ctx, db, "mood", "happy", Mood::happy);
  expect_same<std::string>(ctx, db, "mood", "odd", "odd");
  expect_same(ctx, db, "mood[]", "{happy,sad}", std::vector{Mood::happy, Mood::sad});
  expect_same(ctx, db, "count[]", "{1,2}", std::set{1, 2});
  expect_same(ctx, db, "int[]", "{}", std::vector<int>());
  expect_same(ctx, db, "bool[]", "{t,f}", std::vector{true, false});
  expect_same(ctx, db, "bytea[]", R"({"\\x00"})", std::vector(1, postgres::Bytes(1)));
  expect_same(ctx, db, "text[]", R"({"a,\"b\\}",NULL,"NULL",""," "})",
              std::vector<std::optional<std::string>>{"a,\"b\\}", std::nullopt, "NULL", "", " "});
  expect_same(ctx, db, "int", "4", Even{4});
  expect_mismatch<Even>(ctx, db, "3", "it is odd");
  expect_mismatch<Mood>(ctx, db, "'odd'::mood", "no \"odd\"");
  EXPECT_THAT(message_of(db.exec(ctx, "SELECT $1::mood", static_cast<Mood>(7))), HasSubstr("no name for 7"));

  const std::string_view id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
  expect_same(ctx, db, "uuid", id, must(postgres::Uuid::parse(" {A0EEBC999C0B4EF8BB6D6BB9BD380A11}\n")));
  for (const char* bad : {"", "a0eebc99", "g0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"})
    EXPECT_FALSE(postgres::Uuid::parse(bad));
  expect_same(ctx, db, "jsonb", R"({"id": 9007199254740993, "petName": "a\"b", "age": 2})",
              postgres::Json{Pet{9007199254740993, "a\"b", 2}});
  expect_same(ctx, db, "json", "[1,null]", boost::json::value{1, nullptr});
  expect_mismatch<postgres::Json<Pet>>(ctx, db, "'{\"id\": 1}'::jsonb", "petName");

  const std::string text = fmt::format(R"({{"id":"{}","total":"1.50","pet":{{"id":1,"petName":"","age":2}}}})", id);
  const Invoice given = must(http::parse_json<Invoice>(text));
  const char* echo = "SELECT $1::uuid AS id, $2::numeric AS total, $3::jsonb AS pet";
  EXPECT_EQ(http::json(must(db.query_one<Invoice>(ctx, echo, given.id, given.total, given.pet))).body, text);
}

GO_TEST(PostgresTypes, AValueThatDoesNotFitIsAnErrorThatNamesItsColumn) {
  const postgres::Database db = fresh_database(ctx);
  expect_mismatch<int>(ctx, db, "2147483648", "2147483648 is not an integer from");
  expect_mismatch<std::uint64_t>(ctx, db, "-1", "-1 is not");
  expect_mismatch<std::uint64_t>(ctx, db, "18446744073709551616", "is not");
  expect_mismatch<int>(ctx, db, "1.5", "1.5 is not");
  expect_mismatch<int>(ctx, db, "'NaN'::numeric", "NaN is not");
  expect_mismatch<int>(ctx, db, "1::float8", "double precision");
  expect_mismatch<int>(ctx, db, "'1234'::text", "text");
  expect_mismatch<int>(ctx, db, "ARRAY[1]", "integer[]");
  expect_mismatch<int>(ctx, db, "NULL::int", "NULL");
  expect_mismatch<bool>(ctx, db, "1", "integer");
  expect_mismatch<double>(ctx, db, "9007199254740993", "would round");
  expect_mismatch<double>(ctx, db, "0.12345678901234567890123", "would round");
  expect_mismatch<double>(ctx, db, "1e-400", "would round");
  expect_mismatch<float>(ctx, db, "0.1::float8", "would round");
  expect_mismatch<std::string>(ctx, db, "'10.0.0.1'::inet", "inet");
  expect_mismatch<std::string>(ctx, db, "ROW(1, 2)", "record");
  expect_mismatch<std::vector<int>>(ctx, db, "ARRAY[[1], [2]]", "2 dimensions");
  expect_mismatch<std::vector<int>>(ctx, db, "ARRAY[1, NULL]", "NULL");
  expect_mismatch<sys_seconds>(ctx, db, "'2026-01-01 00:00:00.5Z'::timestamptz", "finer");
  expect_mismatch<sys_seconds>(ctx, db, "'2026-01-01'::timestamp", "local_time");
  expect_mismatch<system_clock::time_point>(ctx, db, "'9999-01-01Z'::timestamptz", "range");
  expect_mismatch<year_month_day>(ctx, db, "'99999-01-01'::date", "range");
  for (const std::string sign : {"'", "'-"}) {
    expect_mismatch<sys_time<microseconds>>(ctx, db, sign + "infinity'::timestamptz", "infinite");
    expect_mismatch<sys_days>(ctx, db, sign + "infinity'::date", "infinite");
  }
  expect_mismatch<seconds>(ctx, db, "interval '1 month'", "months");

  must(db.exec_script(ctx, "CREATE TABLE whole (n int)"));
  EXPECT_THAT(message_of(db.exec(ctx, "SELECT 7 / $1", 2.0)), HasSubstr("2.0"));
  EXPECT_THAT(message_of(db.exec(ctx, "INSERT INTO whole VALUES ($1)", std::int64_t{1} << 31)),
              HasSubstr("$1 is 2147483648"));
  EXPECT_THAT(message_of(db.exec(ctx, "INSERT INTO whole VALUES ($1)", 1.5)), AllOf(HasSubstr("1.5"), HasSubstr("$1")));
}

GO_TEST(PostgresTypes, RowsAreStructsTuplesOrScalars) {
  const postgres::Database db = fresh_database(ctx);
  must(db.exec_script(ctx, "CREATE TABLE pets (spare inet, age int, petName text, id bigint)"));
  const std::vector<Pet> pets = {{1, "Rex", 3}, {2, "Tom", std::nullopt}};
  EXPECT_EQ(must(db.copy_rows(ctx, "pets", pets)), 2);
  EXPECT_EQ(must(db.query<Pet>(ctx, "SELECT * FROM pets WHERE id = ANY ($1) ORDER BY id", std::array{1, 2})), pets);
  using Row = std::tuple<int, std::optional<int>>;
  EXPECT_EQ(must(db.query_one<Row>(ctx, "SELECT id, age FROM pets WHERE petName = $1", "Tom")), Row(2, std::nullopt));
  EXPECT_EQ(must(db.query_optional<int>(ctx, "SELECT id FROM pets WHERE id = $1", std::int64_t{1} << 40)),
            std::nullopt);
  EXPECT_EQ(must(db.exec(ctx, "UPDATE pets SET age = $1 WHERE $2 IS NULL", std::nullopt, std::optional<int>())), 2);

  EXPECT_TRUE(db.query_one<int>(ctx, "SELECT 1 WHERE false").error() == Code::no_rows);
  EXPECT_TRUE(db.query_one<int>(ctx, "SELECT id FROM pets").error() == Code::too_many_rows);
  EXPECT_TRUE(db.query_optional<int>(ctx, "SELECT id FROM pets").error() == Code::too_many_rows);
  EXPECT_THAT(message_of(db.query<Pet>(ctx, "SELECT id, age FROM pets WHERE false")),
              HasSubstr("no column \"petName\""));
  EXPECT_THAT(message_of(db.query<Pet>(ctx, "SELECT * FROM pets a, pets b")),
              HasSubstr("\"id\" is in the result twice"));
  EXPECT_THAT(message_of(db.query<Row>(ctx, "SELECT 1")), HasSubstr("has 1 columns"));
}

}  // namespace test::types

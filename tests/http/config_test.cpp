#include <dunlin/config.hpp>
#include <dunlin/http/json.hpp>

#include "support/go_test.hpp"
#include "support/process.hpp"

namespace test::config {
namespace {

struct Store {
  Secret url;
  unsigned max_size = 16;
};
DUNLIN_STRUCT(Store, (url, required, from_env("STORE")), (max_size, range(1, 100), about("The most connections")))

struct Settings {
  std::string listen = "here";
  Duration timeout = 10s;
  bool verbose = false;
  std::vector<std::string> origins = {"own"};
  Secret token = "hush-default";
  Store store;
};
DUNLIN_STRUCT(Settings, listen, timeout, verbose, origins, token, store)

using Variables = std::map<std::string, std::string>;

Result<Settings> settings_from(const std::vector<std::string>& arguments, Variables variables = {}) {
  return parse_config<Settings>(arguments, {.name = "my-app", .environment = std::move(variables)});
}

std::string saved(const TempFolder& folder, std::string_view content) {
  folder.put("file", content);
  return folder / "file";
}

TEST(ConfigUnit, AFlagBeatsAVariableAndThatBeatsTheFile) {
  const TempFolder folder;
  const Settings got =
      must(settings_from({"--listen", "flag", "--origins=a, b", "--origins", "c", "--no-verbose"},
                         {{"MY_APP_LISTEN", "variable"},
                          {"MY_APP_TIMEOUT", "1m"},
                          {"MY_APP_STORE_MAX_SIZE", ""},
                          {"STORE", "hush"},
                          {"MY_APP_CONFIG", saved(folder, "listen=file\ntimeout=2s\nverbose=on\nstore.max_size=3")}}));
  EXPECT_EQ(http::json(got).body,
            R"({"listen":"flag","timeout":"60s","verbose":false,"origins":["a","b","c"],"token":"[secret]",)"
            R"("store":{"url":"[secret]","max_size":3}})");
  EXPECT_EQ(got.store.url.reveal(), "hush");
  EXPECT_EQ(must(settings_from({"--verbose"}, {{"STORE_FILE", saved(folder, "hush\r\n")}})).store.url.reveal(), "hush");
}

TEST(ConfigUnit, EachWayOfWritingAFileGivesTheSame) {
  const TempFolder folder;
  for (
      const char* content :
      {R"({"listen": "a #1", "verbose": true, "origins": ["x", "y"], "token": null, "store": {"url": "u", "maxSize": 5}})",
       "\xEF\xBB\xBF# A note\r\nlisten = \"a #1\"  # here\r\nverbose = TRUE\r\norigins = [\"x\", "
       "\"y\"]\r\n\r\n[store]\r\nurl = u\r\nmax-size = 5 # few",
       "export MY_APP_LISTEN='a #1'\nMY_APP_VERBOSE=1\nMY_APP_ORIGINS=x,y\nSTORE=u\nMY_APP_STORE_MAX_SIZE=5\n"}) {
    EXPECT_EQ(
        http::json(must(settings_from({"--config", saved(folder, content)}))).body,
        R"({"listen":"a #1","timeout":"10s","verbose":true,"origins":["x","y"],"token":"[secret]","store":{"url":"[secret]","max_size":5}})");
  }
}

TEST(ConfigUnit, EveryErrorNamesItsSettingAndNoValue) {
  const TempFolder folder;
  const std::string file = saved(folder, "\nverbose = hush\nlisen = hush");
  const std::string message = message_of(
      settings_from({"hush", "--tokn", "hush", "--token hush", "--timeout=hush", "--config", file, "--listen"},
                    {{"MY_APP_STORE_MAX_SIZE", "0"}, {"MY_APP_TOKEN_FILE", "hush"}}));
  for (const std::string& line : std::vector<std::string>{
           "argument 1 is not a flag", "there is no flag --tokn", "--timeout must be a length of time",
           "--listen needs a value", "verbose in " + file + ", line 2 must be true or false",
           file + ", line 3: there is no setting lisen", "MY_APP_STORE_MAX_SIZE must be from 1 to 100",
           "store.url is missing: set --store-url or STORE"}) {
    EXPECT_THAT(message, HasSubstr(line));
  }
  EXPECT_THAT(message, Not(HasSubstr("hush")));
  EXPECT_THAT(message_of(settings_from({"--config", saved(folder, "STORE=  # put it here")})), HasSubstr("is empty"));
  EXPECT_THAT(message_of(settings_from({"--config", folder / "absent"})), HasSubstr("absent: No such file"));
}

TEST(ConfigUnit, HelpShowsDefaultsButNoSecret) {
  const Result<Settings> help = settings_from({"--help"});
  EXPECT_FAILS(help, Errc::canceled);
  EXPECT_THAT(message_of(help), AllOf(HasSubstr("--store-max-size VALUE\n      The most connections "
                                                "[MY_APP_STORE_MAX_SIZE, default 16, at least 1, at most 100]"),
                                      HasSubstr("[STORE, required]"), Not(HasSubstr("hush"))));
}

}  // namespace
}  // namespace test::config

#include <fcntl.h>
#include <sys/stat.h>

#include "support/http.hpp"
#include "support/process.hpp"

namespace test {
namespace {

struct Site {
  explicit Site(const Context& ctx) : server(ctx, [this](http::Request& req) { return app(req); }) {
    folder.put("secret", "outside");
    folder.put("root/digits.txt", "0123456789");
    app.get("/static/{path...}", http::files(folder / "root"));
  }

  [[nodiscard]] Reply get(std::string_view path, std::string_view headers = "") const {
    return server.ask(request("GET", fmt::format("/static/{}", path), headers));
  }

  TempFolder folder;
  http::Router app;
  HttpServer server;
};

HTTP_TEST(Files, AreServedWithTheirTypesUnderAnyName) {
  const Site site(ctx);
  site.folder.put("root/Zoë 100%+.PNG", "image");
  site.folder.put("root/empty", "");
  EXPECT_EQ(site.get("digits.txt").header("content-type"), "text/plain; charset=utf-8");
  EXPECT_EQ(site.get("Zo%C3%AB%20100%25+.PNG?v=1").header("content-type"), "image/png");
  EXPECT_EQ(site.get("Zoë%20100%+.PNG").body, "image");
  EXPECT_EQ(site.get("empty").header("content-length"), "0");
  EXPECT_EQ(
      must(site.server.connect().send(request("HEAD", "/static/digits.txt")).read_head()).header("content-length"),
      "10");
}

HTTP_TEST(Files, AFolderHasItsIndexAndIsNeverListed) {
  const Site site(ctx);
  site.folder.put("root/docs/index.html", "index");
  EXPECT_EQ(site.get("docs/").body, "index");
  EXPECT_EQ(site.get("docs?a").header("location"), "./docs/?a");
  EXPECT_EQ(site.get("").status, 404);
}

HTTP_TEST(Files, NothingOutsideTheRootCanBeReached) {
  const Site site(ctx);
  site.folder.put("root/.git/config", "hidden");
  std::filesystem::create_symlink("../secret", site.folder / "root/up");
  std::filesystem::create_symlink(site.folder.path(), site.folder / "root/absolute");
  std::filesystem::create_symlink("loop", site.folder / "root/loop");
  std::filesystem::create_symlink("digits.txt", site.folder / "root/inside");
  ASSERT_EQ(mkfifo((site.folder / "root/fifo").c_str(), 0600), 0);
  for (const std::string& path :
       std::vector<std::string>{"../secret", "%2e%2e/secret", "..%2fsecret", "%252e%252e/secret", "..\\secret", "up",
                                "absolute/secret", "loop", "fifo", ".git/config", "digits.txt%00", "digits.txt/",
                                site.folder / "secret", std::string(5000, 'n')}) {
    EXPECT_EQ(site.get(path).status, 404) << path;
  }
  EXPECT_EQ(site.get("inside").body, "0123456789");
}

GO_TEST(Files, AnAbsoluteLinkIsFollowedWhileItStaysInside) {
  const Site site(ctx);
  site.folder.put("root/v2/app.js", "two");
  std::filesystem::create_symlink(site.folder / "root/v2", site.folder / "root/current");
  std::filesystem::create_symlink(site.folder.path(), site.folder / "root/out");
  EXPECT_EQ(site.get("current/app.js").body, "two");
  EXPECT_EQ(site.get("current/absent.js").status, 404);
  EXPECT_EQ(site.get("out/root/digits.txt").status, 404);
}

GO_TEST(Files, AReadyCompressedFileIsSentUnlessItIsStale) {
  const Site site(ctx);
  site.folder.put("root/digits.txt.br", "brotli");
  site.folder.put("root/digits.txt.gz", "gzipped");
  const Reply reply = site.get("digits.txt", "Accept-Encoding: gzip, br\r\n");
  EXPECT_EQ(reply.body, "brotli");
  EXPECT_EQ(reply.header("content-encoding") + reply.header("content-type"), "brtext/plain; charset=utf-8");
  EXPECT_EQ(site.get("digits.txt").header("vary"), "Accept-Encoding");
  EXPECT_NE(site.get("digits.txt").header("etag"), reply.header("etag"));
  EXPECT_EQ(
      site.get("digits.txt", fmt::format("Accept-Encoding: br\r\nIf-None-Match: {}\r\n", reply.header("etag"))).status,
      304);
  EXPECT_EQ(site.get("digits.txt", "Accept-Encoding: *, br;q=0\r\n").body, "gzipped");
  EXPECT_EQ(site.get("digits.txt", "Accept-Encoding: br\r\nRange: bytes=1-2\r\n").body, "12");
  std::filesystem::last_write_time(site.folder / "root/digits.txt.br",
                                   std::filesystem::last_write_time(site.folder / "root/digits.txt") - 2s);
  EXPECT_EQ(site.get("digits.txt", "Accept-Encoding: br\r\n").body, "0123456789");
}

GO_TEST(Files, AFallbackAnswersForPagesAlone) {
  Site site(ctx);
  site.app.get("/static/app/{path...}",
               http::files(site.folder / "root", {.cache_control = "max-age=60", .fallback = "digits.txt"}));
  EXPECT_EQ(site.get("app/users/7").body, "0123456789");
  EXPECT_EQ(site.get("app/users/a.b", "Accept: text/html,*/*;q=0.8\r\n").header("cache-control"), "no-cache");
  EXPECT_EQ(site.get("app/main.js", "Accept: */*\r\n").status, 404);
  EXPECT_EQ(site.get("app/api/users", "Accept: application/json\r\n").status, 404);
  EXPECT_EQ(site.get("app/.env", "Accept: text/html\r\n").status, 404);
}

TEST(FilesUnit, RareTypesComeFromTheSystemsTable) {
  EXPECT_EQ(http::content_type_of("film.MOV"), "video/quicktime");
  EXPECT_EQ(http::content_type_of("book.EPUB"),
            std::filesystem::exists("/etc/mime.types") ? "application/epub+zip" : "application/octet-stream");
  EXPECT_EQ(http::content_type_of("epub"), "application/octet-stream");
}

HTTP_TEST(Files, RangesAreAnswered) {
  const Site site(ctx);
  const auto range = [&](std::string_view value) {
    return site.get("digits.txt", fmt::format("Range: {}\r\n", value));
  };
  const Reply middle = range("bytes=2-4");
  EXPECT_EQ(middle.status, 206);
  EXPECT_EQ(middle.body + middle.header("content-range"), "234bytes 2-4/10");
  EXPECT_EQ(range("bytes=-3").body, "789");
  EXPECT_EQ(range("bytes=8-99999999999999999999999").body, "89");
  EXPECT_EQ(range("bytes=10-").status, 416);
  EXPECT_EQ(range("bytes=10-").header("content-range"), "bytes */10");
  for (const char* ignored : {"bytes=4-2", "lines=1-2", "bytes=0-,0-"})
    EXPECT_EQ(range(ignored).status, 200) << ignored;

  const Reply several = range("bytes=0-0, -2");
  EXPECT_THAT(several.header("content-type"), StartsWith("multipart/byteranges; boundary="));
  EXPECT_THAT(several.body,
              AllOf(HasSubstr("0-0/10\r\n\r\n0\r\n--"), HasSubstr("8-9/10\r\n\r\n89\r\n--"), EndsWith("--\r\n")));
}

HTTP_TEST(Files, ConditionsAreChecked) {
  const Site site(ctx);
  const Reply first = site.get("digits.txt");
  const std::string tag = first.header("etag");
  const auto status = [&](const std::string& header) { return site.get("digits.txt", header + "\r\n").status; };
  EXPECT_EQ(status("If-None-Match: \"other\", W/" + tag), 304);
  EXPECT_EQ(status("If-Modified-Since: " + first.header("last-modified")), 304);
  EXPECT_EQ(status("If-Modified-Since: Sunday, 06-Nov-94 08:49:37 GMT"), 200);
  EXPECT_EQ(status("If-None-Match: \"other\"\r\nIf-Modified-Since: " + first.header("last-modified")), 200);
  EXPECT_EQ(status("If-Unmodified-Since: Sun Nov  6 08:49:37 1994"), 412);
  EXPECT_EQ(status("If-Match: W/" + tag), 412);
  EXPECT_EQ(status("Range: bytes=1-\r\nIf-Range: " + tag), 206);
  site.folder.put("root/digits.txt", "changed");
  EXPECT_EQ(status("If-None-Match: " + tag), 200);
  EXPECT_EQ(status("Range: bytes=1-\r\nIf-Range: " + tag), 200);
}

HTTP_TEST(Files, ALargeFileArrivesWholeWhetherOrNotItIsInMemory) {
  const Site site(ctx);
  const std::string large = counted_bytes(6'000'001);
  site.folder.put("root/large", large);
  EXPECT_TRUE(site.get("large").body == large);

  const int descriptor = open((site.folder / "root/large").c_str(), O_RDONLY | O_CLOEXEC);
  blocking([&] { fdatasync(descriptor); });
  posix_fadvise(descriptor, 1 << 20, 3 << 20, POSIX_FADV_DONTNEED);
  close(descriptor);
  EXPECT_TRUE(site.get("large", "Range: bytes=12345-\r\n").body == large.substr(12'345));
}

HTTP_TEST(Files, OneThatShrinksIsAbortedAndNotPadded) {
  const Site site(ctx);
  site.folder.put("root/large", "");
  std::filesystem::resize_file(site.folder / "root/large", 2 * overflowing_size);
  RawClient client = site.server.connect();
  must(client.send(request("GET", "/static/large")).read_head());
  std::filesystem::resize_file(site.folder / "root/large", 1);
  if (speaks_http2) {
    Result<std::string> chunk;
    while ((chunk = client.read_chunk())) ASSERT_NE(chunk, "");
    EXPECT_FAILS(chunk, std::errc::connection_reset);
    return;
  }
  EXPECT_LT(read_to_end(ctx, client.conn).value_or("").size(), overflowing_size);
}

HTTP_TEST(Files, OneOfTheSameSizeAndFixedDateIsNotTakenForTheOld) {
  const Site site(ctx);
  const auto deploy = [&](std::string_view content) {
    site.folder.put("draft", content);
    constexpr timespec fixed{.tv_sec = 1, .tv_nsec = 0};
    ASSERT_EQ(utimensat(AT_FDCWD, (site.folder / "draft").c_str(), std::array{fixed, fixed}.data(), 0), 0);
    must(file::rename(ctx, site.folder / "draft", site.folder / "root/app.js"));
  };
  deploy("old");
  const std::string tag = site.get("app.js").header("etag");
  EXPECT_EQ(site.get("app.js", "If-None-Match: " + tag + "\r\n").status, 304);
  deploy("new");
  EXPECT_EQ(site.get("app.js", "If-None-Match: " + tag + "\r\n").body, "new");
  EXPECT_EQ(site.get("app.js", "Range: bytes=1-\r\nIf-Range: " + tag + "\r\n").body, "new");
  EXPECT_EQ(site.get("app.js", "If-Modified-Since: Thu, 01 Jan 1970 00:00:01 GMT\r\n").body, "new");
}

}  // namespace
}  // namespace test

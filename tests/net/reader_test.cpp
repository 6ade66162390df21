#include "support/sockets.hpp"

namespace test {
namespace {

GO_TEST(Reader, SplitsLinesWhateverTheirEnding) {
  auto [client, server] = connect_pair(ctx);
  EXPECT_OK(client.write(ctx, "unix\ndos\r\n\n"));
  client.close();
  net::Reader reader(server);
  for (const char* line : {"unix", "dos", ""}) EXPECT_EQ(reader.read_line(ctx), line);
  EXPECT_FAILS(reader.read_line(ctx), Errc::eof);
}

GO_TEST(Reader, RefusesALongLineWithoutWaitingForItsEnd) {
  auto [client, server] = connect_pair(ctx);
  EXPECT_OK(client.write(ctx, "1234\r\n12345"));
  net::Reader reader(server, {.max_line = 4});
  EXPECT_EQ(reader.read_line(ctx), "1234");
  EXPECT_FAILS(reader.read_line(ctx), Errc::too_large);
}

GO_TEST(Reader, ATimeoutConsumesNothing) {
  auto [client, server] = connect_pair(ctx);
  net::Reader reader(server);
  std::string six(6, '\0');
  EXPECT_OK(client.write(ctx, "abc"));
  EXPECT_FAILS(reader.read_line(ctx.with_timeout(2ms)), Errc::deadline_exceeded);
  EXPECT_FAILS(reader.read_exact(ctx.with_timeout(2ms), six), Errc::deadline_exceeded);
  EXPECT_OK(client.write(ctx, "defgh\ni"));
  client.close();
  EXPECT_OK(reader.read_exact(ctx, six));
  EXPECT_EQ(six, "abcdef");
  EXPECT_EQ(reader.read_line(ctx), "gh");
  EXPECT_FAILS(reader.read_exact(ctx, six), Errc::eof);
  EXPECT_EQ(reader.read(ctx, six), 1);
}

GO_TEST(Reader, ALineThatWasCutOffIsNoLine) {
  auto [client, server] = connect_pair(ctx);
  EXPECT_OK(client.write(ctx, "remove /tmp"));
  client.close();
  net::Reader reader(server);
  EXPECT_FAILS(reader.read_line(ctx), Errc::eof);
  EXPECT_THAT(message_of(reader.read_line(ctx)), HasSubstr("inside a line"));
  EXPECT_EQ(reader.buffered(), 11);
}

}  // namespace
}  // namespace test

#include "support/sockets.hpp"

namespace test {
namespace {

TEST(AddressUnit, PrintsAsItWasParsed) {
  for (const std::string_view text :
       {"127.0.0.1:80", "[::1]:0", "[fe80::1%1]:65535", "unix:/run/a b.sock", "unix:@name"}) {
    EXPECT_EQ(must(net::Address::parse(text)).to_string(), text);
  }
  const net::Address address = must(net::Address::parse("[0:0::1]:443"));
  EXPECT_EQ(address.host(), "::1");
  EXPECT_EQ(address.port(), 443);
}

TEST(AddressUnit, CopiesAndMovesKeepAPathOrAnIp) {
  const std::string path = "unix:/run/a-name-that-is-too-long-to-be-stored-in-place.sock";
  std::optional<net::Address> original = *net::Address::parse(path);
  net::Address copy = *original;
  net::Address moved = std::move(*original);
  original.reset();
  EXPECT_EQ(copy.to_string(), path);
  EXPECT_FALSE(copy.is_loopback());
  copy = *net::Address::parse("[::1]:80");
  std::swap(copy, moved);
  EXPECT_EQ(copy.to_string(), path);
  EXPECT_EQ(moved.to_string(), "[::1]:80");
}

TEST(AddressUnit, LoopbackIsKnownInEveryForm) {
  for (const std::string_view text : {"127.0.0.1:80", "127.255.0.9:0", "[::1]:80", "[::ffff:127.1.0.1]:80"}) {
    EXPECT_TRUE(must(net::Address::parse(text)).is_loopback()) << text;
  }
  for (const std::string_view text :
       {"0.0.0.0:80", "192.0.2.127:80", "[::]:80", "[7f00::1]:80", "[::ffff:192.0.2.1]:80", "unix:127.0.0.1"}) {
    EXPECT_FALSE(must(net::Address::parse(text)).is_loopback()) << text;
  }
}

TEST(AddressUnit, AMistakeIsNamed) {
  const auto complaint = [](std::string_view text) { return message_of(net::Address::parse(text)); };
  EXPECT_THAT(complaint("127.0.0.1"), HasSubstr("no port"));
  EXPECT_THAT(complaint("[::1]"), HasSubstr("no port"));
  EXPECT_THAT(complaint("127.0.0.1:65536"), HasSubstr("0 to 65535"));
  EXPECT_THAT(complaint("127.0.0.1:-1"), HasSubstr("0 to 65535"));
  EXPECT_THAT(complaint("::1:80"), HasSubstr("brackets"));
  EXPECT_THAT(complaint("http://127.0.0.1:80"), HasSubstr("not a URL"));
  EXPECT_THAT(complaint("300.0.0.1:80"), HasSubstr("not an IP address"));
  EXPECT_THAT(complaint("unix:" + std::string(200, 'x')), HasSubstr("longer than"));
}

}  // namespace
}  // namespace test

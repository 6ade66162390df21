#include "fuzz/properties.hpp"

#include <dunlin/http.hpp>

#include <algorithm>
#include <array>

#include "codec/h1/request_parser.hpp"
#include "codec/h1/response_parser.hpp"
#include "codec/ws/frame_parser.hpp"
#include "core/internal/utf8.hpp"
#include "handlers/files/range.hpp"
#include "message/access.hpp"
#include "message/cookie.hpp"

namespace fuzz {
namespace {

using namespace dunlin;

void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(claim);
}

/// Hands out a text in pieces of one size.
class Pieces final : public http::detail::BodySource {
 public:
  Pieces(std::string_view text, std::size_t size) : rest_(text), size_(size) {}

  std::string_view take() {
    const std::string_view piece = rest_.substr(0, size_);
    rest_.remove_prefix(piece.size());
    return piece;
  }
  Result<std::string_view> next(const Context& /*ctx*/) override { return take(); }
  [[nodiscard]] bool finished() const noexcept override { return rest_.empty(); }

 private:
  std::string_view rest_;
  std::size_t size_;
};

using Parse = Result<std::string> (*)(Pieces& pieces);

/// What `parse` makes of the whole input, having checked that it makes the same of its pieces.
Result<std::string> parse_in_any_pieces(Parse parse, std::string_view input) {
  Pieces all(input, input.size());
  Result<std::string> whole = parse(all);
  for (const std::size_t size : {std::size_t{1}, 2 + std::hash<std::string_view>()(input) % 61}) {
    Pieces pieces(input, size);
    const Result<std::string> split = parse(pieces);
    require(whole ? split && *split == *whole : !split && split.error() == whole.error(),
            "no split changes the result");
  }
  return whole;
}

std::string in_one_chunk(std::string_view body) {
  return fmt::format("Transfer-Encoding: chunked\r\n\r\n{:x}\r\n-{}\r\n0\r\n\r\n", body.size() + 1, body);
}

constexpr std::size_t header_limit = 256;
constexpr std::size_t body_limit = 128;

Result<std::string> parse_request(Pieces& pieces) {
  http::detail::RequestParser parser(header_limit, body_limit);
  detail::Buffer input;
  std::string head;
  std::string body;
  while (!pieces.finished()) {
    input.append(pieces.take());
    if (head.empty()) {
      if (!DUNLIN_TRY(parser.parse_head(input))) continue;
      head = fmt::format("{} {} {}", parser.head().method, parser.head().target, parser.head().header_lines);
    }
    body += DUNLIN_TRY(parser.parse_body(input));
  }
  require(head.size() <= header_limit && body.size() <= body_limit, "the limits hold");
  if (!parser.finished()) return fail(Errc::eof);
  return fmt::format("{}|{}|{}", head, body, input.view());
}

bool check_framing(std::string_view input) {
  const std::string_view body = input.substr(0, body_limit - 1);
  require(parse_in_any_pieces(parse_request, "PUT / HTTP/1.1\r\nHost: a\r\n" + in_one_chunk(body) + "NEXT")
              .value_or("")
              .ends_with(fmt::format("|-{}|NEXT", body)),
          "no body can end its request early");
  return parse_in_any_pieces(parse_request, input).has_value();
}

template <http::detail::ws::Role role>
Result<std::string> parse_frames(Pieces& pieces) {
  using http::detail::ws::Opcode;
  http::detail::ws::FrameParser parser(role, body_limit);
  detail::Buffer input;
  std::string seen;
  while (!pieces.finished()) {
    input.append(pieces.take());
    for (auto next = parser.next(input); !next || *next; next = parser.next(input)) {
      if (!next) return fmt::format("{}{}", seen, next.error().code);
      const auto& [opcode, payload, is_deflated] = **next;
      require(payload.size() <= (opcode >= Opcode::close ? 125 : body_limit), "the limits hold");
      require(opcode != Opcode::text || scrub_utf8(payload) == payload, "text is UTF-8");
      seen += fmt::format("{}:{}|", std::to_underlying(opcode), payload);
    }
    require(input.size() < 6 + 125, "no more than a control frame is left");
  }
  return seen;
}

bool check_frames(std::string_view input) {
  using namespace http::detail::ws;
  // Any bytes, in two fragments with a ping between them.
  const std::string_view message = input.substr(0, body_limit);
  const auto frame = [key = MaskKey{'k', '\x80', 0, static_cast<char>(input.size())}](Opcode opcode, bool is_final,
                                                                                      std::string payload) {
    std::string header(FrameHeader(opcode, payload.size(), key).view());
    if (!is_final) header[0] = static_cast<char>(opcode);
    apply_mask(payload, key);
    return header + payload;
  };
  const std::size_t cut = std::hash<std::string_view>()(input) % (message.size() + 1);
  const std::string frames = frame(Opcode::binary, false, std::string(message.substr(0, cut))) +
                             frame(Opcode::ping, true, "p") +
                             frame(Opcode::continuation, true, std::string(message.substr(cut)));
  require(parse_in_any_pieces(parse_frames<Role::server>, frames) == fmt::format("9:p|2:{}|", message),
          "a message arrives as it was sent");
  const std::string as_server = parse_in_any_pieces(parse_frames<Role::server>, input).value();
  const std::string as_client = parse_in_any_pieces(parse_frames<Role::client>, input).value();
  return as_server.contains('|') || as_client.contains('|');
}

Result<std::string> parse_response(Pieces& pieces) {
  http::detail::ResponseParser parser(header_limit, false);
  detail::Buffer input;
  std::string parsed;
  while (!pieces.finished()) {
    input.append(pieces.take());
    if (parsed.empty()) {
      const std::optional<http::detail::ResponseHead> head = DUNLIN_TRY(parser.parse_head(input));
      if (!head) continue;
      parsed = std::to_string(head->status);
      for (const auto [name, value] : head->headers) parsed += fmt::format("|{}={}", name, value);
    }
    if (!parser.finished()) parsed += DUNLIN_TRY(parser.parse_body(input));
  }
  if (parsed.empty()) return fail(Errc::eof);
  if (!parser.finished()) DUNLIN_TRY(parser.parse_eof());
  return fmt::format("{}|{}", parsed, input.view());
}

bool check_reply(std::string_view input) {
  require(parse_in_any_pieces(parse_response, "HTTP/1.1 200 OK\r\n" + in_one_chunk(input) + "NEXT")
              .value_or("")
              .ends_with(fmt::format("-{}|NEXT", input)),
          "no body can end its response early");
  return parse_in_any_pieces(parse_response, input).has_value();
}

bool check_query(std::string_view input) {
  const http::Query parsed(input);
  require(http::Query(parsed.encode()).encode() == parsed.encode(), "encoding and parsing undo each other");
  require(http::Query(fmt::format("{}&last=1", input)).encode() == http::Query(parsed).add("last", "1").encode(),
          "a parameter cannot spoil the next");
  const http::Query carried(http::Query().add(std::string(input), std::string(input)).encode());
  require(carried.size() == 1 && carried.get(input) == input, "any bytes can be a name and a value");
  return !parsed.empty();
}

bool check_cookie(std::string_view input) {
  http::Response response;
  http::set_cookie(response, {.name = "ours", .value = std::string(input)});
  const std::string_view field = response.headers.get("Set-Cookie").value_or("");
  require(std::ranges::count(field, ';') == 3, "a value cannot add an attribute");

  http::Query cookies;
  http::detail::parse_cookies(fmt::format("{}; {}", input, field.substr(0, field.find(';'))), cookies);
  require(!cookies.empty() && cookies.all("ours").back() == input, "any value comes back, beside any other cookie");
  return cookies.size() > 1;
}

bool check_range(std::string_view input) {
  bool satisfied = false;
  for (const std::uint64_t size : {std::uint64_t{0}, std::uint64_t{1}, std::uint64_t{1000}, std::uint64_t{INT64_MAX}}) {
    const auto ranges = http::detail::parse_ranges(input, size);
    if (!ranges || ranges->empty()) continue;
    satisfied = true;
    std::uint64_t total = 0;
    std::string plain = "bytes=";
    for (const auto [offset, length] : *ranges) {
      require(length != 0 && offset < size && length <= size - offset, "a range is inside the file");
      require((total += length) <= size, "ranges cannot multiply the file");
      plain += fmt::format("{}-{},", offset, offset + length - 1);
    }
    require(ranges->size() <= http::detail::most_ranges, "the limit holds");
    require(http::detail::parse_ranges(plain, size) == ranges, "the plain form means the same");
  }
  return satisfied;
}

Result<std::string> parse_parts(Pieces& pieces) {
  http::BodyReader body = http::detail::RequestAccess::reader_of(pieces);
  http::Multipart parts(body, "bound", {.max_parts = 4, .max_part_header = header_limit});
  std::string parsed;
  while (const std::optional<http::Part> part = DUNLIN_TRY(parts.next(Context()))) {
    require(part->filename.find_first_of("/\\") == std::string::npos && part->filename != "..",
            "a file name cannot leave its folder");
    const std::string content = DUNLIN_TRY(parts.read_all(Context()));
    parsed += fmt::format("[{}|{}|{}]", part->name, part->filename, content);
  }
  return parsed;
}

bool check_multipart(std::string_view input) {
  if (!input.contains("--bound")) {
    const std::string body =
        fmt::format("--bound\r\nContent-Disposition: form-data; name=a\r\n\r\n{}\r\n--bound--", input);
    require(parse_in_any_pieces(parse_parts, body).value_or("") == fmt::format("[a||{}]", input),
            "any content comes through");
  }
  return !parse_in_any_pieces(parse_parts, input).value_or("").empty();
}

}  // namespace

void Property::mutate(std::string& input, std::mt19937& random) const {
  const std::size_t place = random() % (input.size() + 1);
  const std::size_t length = random() % 8;
  switch (random() % 6) {
    case 0: input = seeds[random() % seeds.size()]; break;
    case 1: input.erase(place, length); break;
    case 2: input.insert(place, 1, static_cast<char>(random())); break;
    case 3: input.insert(place, input.substr(place, length * length * 4)); break;
    case 4: input.insert(place, words[random() % words.size()]); break;
    default: input.replace(place, length, words[random() % words.size()]);
  }
}

std::span<const Property> properties() {
  static const std::array<Property, 7> all = {{
      {"framing",
       check_framing,
       {"GET /a?b HTTP/1.1\r\nHost: a\r\n\r\nGET",
        "GET /%7E HTTP/1.1\r\nhost:a\r\nAccept: text/html,*/*;q=0.8 \xc3\xa9\r\nConnection: keep-alive\r\nA:\r\n\r\n",
        "POST http://a/b HTTP/1.0\r\nContent-Length: 4\r\n\r\nbody",
        "PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n3;a=b\r\none\r\n0\r\nT: 1\r\n\r\n"},
       {"\r\n", "\n", "\r", " ", "\t", ":", "0", "ffffffffffffffff", "Content-Length: 2\r\n", "CONNECT", "HTTP/2.0",
        "Transfer-Encoding: chunked\r\n", "Connection: upgrade\r\nUpgrade: h2c\r\n", "Expect: 100-continue\r\n"}},
      {"reply",
       check_reply,
       {"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\n\r\nall",
        "HTTP/1.1 200\r\nTransfer-Encoding: chunked\r\n\r\n3;a=b\r\none\r\n0\r\nT: 1\r\n\r\n"},
       {"\r\n", "\n", "\r", " ", ":", "0", "101", "204", "304", "ffffffffffffffff", "Content-Length: 2\r\n",
        "Transfer-Encoding: chunked\r\n", "Connection: upgrade\r\nUpgrade: h2c\r\n"}},
      {"query", check_query, {"a=1&b=x+y", "x[]=%C3%A9&x[]=5%&flag"}, {"&", "=", "+", "%", "%2", "%26", "%00", ";"}},
      {"cookie", check_cookie, {"a=1; b=\"x y\"", "ours=old;c=%3B"}, {";", "=", "\"", "%", "%3b", " ", ",", "\r\n"}},
      {"range",
       check_range,
       {"bytes=0-9", "bytes=-5, 990-", "BYTES = 1-1,2-2,3-3"},
       {",", "-", "0", "999", "1000", "0-,", " ", "9223372036854775807", "18446744073709551616"}},
      {"multipart",
       check_multipart,
       {"--bound\r\nContent-Disposition: form-data; name=\"a\"; "
        "filename=\"b\"\r\n\r\none\r\n--bound\r\n\r\n\r\n--bound--",
        "preamble\n--bound\nContent-Disposition: form-data;\n filename*=utf-8''%C3%A9\n\ntwo\n--bound--\n"},
       {"\r\n", "\n", "\r", "--", "--bound", "\r\n--bound\r\n", " ", "\"", "\\", "../", "%2F", "%22", ";", ":"}},
      {"frames",
       check_frames,
       {"\x81\x85    HELLO\x89\x80mask\x88\x82    \x23\xc8", "\x01\x83    AB\xe3\x8a\x80mask\x80\x81    \x89",
        "\x82\x03one\x01\x02\xe2\x82\x89\x01p\x80\x01\xac\x88\x04\x03\xe8ok"},
       {"\x81", "\x82", "\x80", "\x88", "\x89\x80mask", "\x01", "~", "\xfe", "\x7f", "\xff", "\xed\xa0\x80"}},
  }};
  return all;
}

}  // namespace fuzz

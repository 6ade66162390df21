#include "grpc/stage.hpp"
#include "support/scripted_server.hpp"
#include "support/simulated_test.hpp"

namespace test {
namespace {

GO_TEST(Grpc, MetadataAndStatusDetailsTravelWithSuccessAndWithFailure) {
  const std::string bytes("\0\xff,", 3);
  const Stage stage(ctx, {.one = [](grpc::Call& call, const Word& given) -> Result<Word> {
                      for (const auto& [key, value] : call.metadata()) call.trailers().add(key, value);
                      if (given.text() != "bare") call.headers().add("Early", "yes");
                      trial::Hint hint;
                      hint.set_number(7);
                      if (!given.text().empty()) return grpc::fail(Code::not_found, " é 100%\r\n", given, hint);
                      return given;
                    }});
  for (const std::string text : {"", "fail", "bare"}) {
    grpc::ReplyInfo info;
    const Result<Word> reply =
        stage.client.One(ctx, word(text), {.metadata = {{"A-Bin", bytes}, {"b", "1"}}, .info = &info});
    EXPECT_EQ(info.trailers.get("a-bin"), bytes);
    EXPECT_EQ(info.headers.get("early").has_value(), text != "bare");
    EXPECT_EQ(status_of(reply), text.empty() ? "OK" : "NOT_FOUND  é 100%\r\n");
    if (!reply) {
      EXPECT_EQ(grpc::find_detail<trial::Hint>(reply.error())->number(), 7);
    }
  }
  EXPECT_THROW(grpc::Metadata().add("grpc-status", "0"), std::invalid_argument);
  EXPECT_EQ(stage.client.delete_(ctx, {}).error(), Code::unimplemented);
}

GO_TEST(Grpc, OnlyAStatusShowsItsMessageAndAPanicIsInternal) {
  const CapturedLog log;
  const ClosedPort closed;
  const auto misbehave = [&](grpc::Call& call, const Word& how) -> Result<Word> {
    if (how.text() == "panic") throw std::runtime_error("secret");
    if (how.text() == "dial") return trial::Trial::Client(grpc::Channel(closed.url())).One(call.context(), how);
    if (how.text() == "http") return http::fail(403, "not you");
    return fail(how.text() == "full" ? Error(Errc::full) : std::errc::io_error, "secret");
  };
  const auto after_one = [&](grpc::Call& call, const Word& how, Answers& out) -> Result<> {
    DUNLIN_TRY(out.send(word("first")));
    return fail(misbehave(call, how).error());
  };
  const Stage stage(ctx, {.one = misbehave, .many = after_one});
  const std::map<std::string, std::string> statuses = {{"panic", "INTERNAL Internal Server Error"},
                                                       {"error", "INTERNAL Internal Server Error"},
                                                       {"full", "UNAVAILABLE Service Unavailable"},
                                                       {"dial", "UNAVAILABLE Service Unavailable"},
                                                       {"http", "PERMISSION_DENIED not you"}};
  for (const auto& [how, status] : statuses) {
    EXPECT_EQ(status_of(stage.client.One(ctx, word(how))), status);
    EXPECT_EQ(rest_of(stage.client.Many(ctx, word(how))), "first " + status);
  }
  EXPECT_THAT(log.next(ctx), HasSubstr(closed.address.to_string()));
}

GO_TEST(Grpc, AnArenaDoesNotCountAsAThreadLocal) {
  const CapturedLog captured;
  const Stage stage(ctx, {.one = [](grpc::Call& call, const Word& given) -> Result<Word> {
                      google::protobuf::Arena arena;
                      Word& copy = *given.New(&arena);
                      copy = given;
                      DUNLIN_TRY(sleep(call.context(), 1ms));
                      return copy;
                    }});
  for (int i = 0; i < 2; ++i) EXPECT_EQ(must(stage.client.One(ctx, word("kept"))).text(), "kept");
  write_log("nothing before this");
  EXPECT_EQ(captured.next(ctx), "nothing before this");
}

GO_TEST(Grpc, SharesAPortAndMiddlewareWhoseRefusalsBecomeStatuses) {
  static constexpr Key<std::string> user{"user"};
  const Chan<int> statuses(10);
  http::Router app;
  app.use([&](http::Request& req, http::Next next) -> Result<http::Response> {
    req.on_finish([&](const http::Delivery& delivery) { statuses.send(delivery.status); });
    if (!req.bearer_token()) return http::fail(401, "who are you?");
    req.set_context(req.context().with_value(user, std::string(*req.bearer_token())));
    return next(req);
  });
  app.get("/", describe_request);
  const auto one = [](grpc::Call&, const Word&) -> Result<Word> { return grpc::fail(Code::not_found, "gone"); };
  const auto many = [](grpc::Call& call, const Word&, Answers& out) {
    return out.send(word(*call.context().value(user)));
  };
  const Stage stage(ctx, {.one = one, .many = many}, {}, std::move(app));
  const grpc::CallOptions ann{.metadata = {{"authorization", "Bearer ann"}}};
  EXPECT_EQ(status_of(stage.client.One(ctx, {})), "UNAUTHENTICATED who are you?");
  EXPECT_EQ(must(statuses.recv(ctx)), 401);
  EXPECT_EQ(status_of(stage.client.One(ctx, {}, ann)), "NOT_FOUND gone");
  EXPECT_EQ(must(statuses.recv(ctx)), 404);
  EXPECT_EQ(rest_of(stage.client.Many(ctx, {}, ann)), "ann OK");
  auto refused = stage.client.Gather(ctx);
  Result<> sent;
  while (sent) sent = refused.send(word(std::string(1000, 'x')));
  EXPECT_EQ(sent.error(), Code::unauthenticated);
  const http::Headers token = {{"Authorization", "Bearer ann"}};
  EXPECT_EQ(must(http::Client().fetch(ctx, {.url = stage.server.url(), .headers = token})).body, "GET / ");
  EXPECT_EQ(must(http::Client().fetch(ctx, {"POST", stage.server.url("/trial.Trial/One"), token})).status, 415);
}

GO_TEST(Grpc, ADeadlineAndACancellationCrossTwoHopsAndAProxy) {
  const Chan<std::optional<TimePoint>> arrived(1);
  const Chan<int> ended(1);
  const Stage last(ctx, {.one = [&](grpc::Call& call, const Word&) -> Result<Word> {
                     arrived.send(call.context().deadline());
                     call.context().wait();
                     ended.send(1);
                     return fail(call.context().check().error());
                   }});
  const http::TestServer proxy(ctx, http::reverse_proxy(last.server.url()));
  const trial::Trial::Client onward{grpc::Channel(proxy.url())};
  const Stage first(ctx,
                    {.one = [&](grpc::Call& call, const Word& given) { return onward.One(call.context(), given); }});

  const CancelContext calling = Context().with_timeout(1h).with_cancel();
  auto call = async(ctx, [&] { return first.client.One(calling, {}); });
  EXPECT_LT(abs(must(arrived.recv(ctx)).value() - *calling.deadline()), 1min);
  calling.cancel();
  EXPECT_FAILS(call.wait(), Errc::canceled);
  EXPECT_OK(ended.recv(ctx));
  EXPECT_EQ(first.client.One(ctx.with_timeout(20ms), {}).error(), Code::deadline_exceeded);
}

SIMULATED_TEST(Grpc, AStreamOutlastsEveryLimitOfTheServerAndOfAProxy) {
  const http::ServeOptions strict{.body_timeout = 1ms, .idle_timeout = 1h, .max_body = 1000};
  http::Router app;
  app.use(http::timeout(1ms));
  const Stage stage(ctx, {}, strict, std::move(app));
  http::Router front;
  front.use(http::timeout(1ms));
  front.any("/{rest...}",
            http::reverse_proxy(stage.server.url(), {.client = {.header_timeout = 1ms, .body_timeout = 1ms}}));
  const http::TestServer proxy(ctx, front, strict);
  for (const std::string& url : {stage.server.url(), proxy.url()}) {
    auto chat = trial::Trial::Client(grpc::Channel(url)).Both(ctx);
    for (int i = 0; i < 5; ++i) {
      EXPECT_FAILS(chat.recv(ctx.with_timeout(10ms)), Errc::deadline_exceeded);
      must(chat.send(word(std::string(900, 'x'))));
      EXPECT_EQ(must(chat.recv()).value().text().size(), 900);
    }
    must(chat.send(word(url == proxy.url() ? std::string(2000, 'x') : "last")));
    chat.close_send();
    EXPECT_THAT(rest_of(chat), StartsWith(url == proxy.url() ? "RESOURCE_EXHAUSTED" : "last OK"));
  }
}

SIMULATED_TEST(Grpc, ASlowReaderSlowsItsWriterForLongerThanTheWriteTimeout) {
  std::atomic<int> sent = 0;
  const auto many = [&](grpc::Call&, const Word&, Answers& out) -> Result<> {
    for (; sent < 200; ++sent) DUNLIN_TRY(out.send(word(std::string(10'000, 'x'))));
    return {};
  };
  const CancelContext gate = ctx.with_cancel();
  const auto gather = [&](grpc::Call&, Words& in) -> Result<Word> {
    gate.wait();
    int count = 0;
    while (DUNLIN_TRY(in.recv())) ++count;
    return word(std::to_string(count));
  };
  const Stage stage(ctx, {.many = many, .gather = gather}, {.write_timeout = 250ms});
  auto stream = stage.client.Many(ctx, {});
  std::atomic<int> uploaded = 0;
  auto upload = async(ctx, [&]() -> Result<Word> {
    auto words = stage.client.Gather(ctx);
    for (; uploaded < 200; ++uploaded) DUNLIN_TRY(words.send(word(std::string(10'000, 'x'))));
    return words.finish();
  });
  wait_until([&] { return sent > 20 && uploaded > 5; });
  must(sleep(ctx, 400ms));
  EXPECT_LT(sent, 30);
  EXPECT_LT(uploaded, 10);
  gate.cancel();
  EXPECT_EQ(must(upload.wait()).text(), "200");
  EXPECT_EQ(rest_of(stream).size(), 200 * 10'001 + 2);
}

GO_TEST(Grpc, AMessagePast4MiBIsRefusedInBothDirectionsCompressedOrNot) {
  const auto inflate = [](grpc::Call&, const Word& given) { return word(given.text() + given.text()); };
  const Stage stage(ctx, {.one = inflate});
  const std::size_t most = (4 << 20) - 5;  // less its field's tag and length
  for (const bool gzip : {false, true}) {
    EXPECT_EQ(must(stage.client.One(ctx, word(std::string(most / 2, 'x')), {.gzip = gzip})).text().size(), most - 1);
    EXPECT_EQ(stage.client.One(ctx, word(std::string(most / 2 + 1, 'x')), {.gzip = gzip}).error(),
              Code::resource_exhausted);
    auto chat = stage.client.Both(ctx, {.gzip = gzip});
    must(chat.send(word(std::string(most, 'x'))));
    EXPECT_EQ(must(chat.recv()).value().text().size(), most);
    EXPECT_EQ(chat.info().was_compressed, gzip);
    std::ignore = chat.send(word(std::string(most + 1, 'x')));
    EXPECT_EQ(rest_of(chat), "RESOURCE_EXHAUSTED the message is larger than 4194304 bytes");
  }
}

GO_TEST(Grpc, AMalformedRequestGetsAClearStatusEvenIfItsMethodIgnoresIt) {
  const CapturedLog log;
  const auto careless = [](grpc::Call&, Words& in) {
    while (in.recv().value_or(std::nullopt)) continue;
    return Word();
  };
  const Stage stage(ctx, {.gather = careless});
  const http::Client client({.send_deadline = false, .version = http::Version::http2});
  const auto ask = [&](const char* method, std::string body, http::Headers headers = {}) {
    headers.add("content-type", "application/grpc+proto");
    const http::Reply reply =
        must(client.fetch(ctx, {"POST", stage.server.url("/trial.Trial/") + method, headers, std::move(body)}));
    EXPECT_EQ(reply.status, 200);
    EXPECT_EQ(reply.headers.get("content-type"), "application/grpc");
    const http::Headers& ending = reply.trailers.empty() ? reply.headers : reply.trailers;
    return fmt::format("{} {}", ending.get("grpc-status").value_or(""), ending.get("grpc-message").value_or(""));
  };
  const auto framed = [](int flag, std::string_view bytes) {
    return big_endian(flag, 1) + big_endian(bytes.size(), 4).append(bytes);
  };
  for (const char* method : {"One", "Gather"}) {
    EXPECT_EQ(ask(method, framed(0, "")), "0 ");
    EXPECT_EQ(ask(method, framed(0, "\xff\xff")), "13 the message is not a valid trial.Word");
    EXPECT_EQ(ask(method, framed(0, "\n\x01\xff")), "13 the message is not a valid trial.Word");
    EXPECT_EQ(ask(method, framed(0, "abc").substr(0, 6)), "13 the stream ends inside a message");
    EXPECT_EQ(ask(method, std::string(2, '\0')), "13 the stream ends inside a message");
    EXPECT_EQ(ask(method, R"({"text": 1})"), "13 the body is not a sequence of gRPC messages");
    EXPECT_THAT(ask(method, big_endian(0xffffffff, 5)), StartsWith("8 "));
    EXPECT_THAT(ask(method, framed(1, "x")), StartsWith("13 a message is compressed"));
    EXPECT_THAT(ask(method, framed(1, "x"), {{"grpc-encoding", "gzip"}}), StartsWith("13 the message's compression"));
    EXPECT_THAT(ask(method, framed(1, "x"), {{"grpc-encoding", "snappy"}}), StartsWith("12 "));
    EXPECT_EQ(ask(method, framed(0, ""), {{"grpc-timeout", "5 s"}}), "13 grpc-timeout is not valid");
  }
  EXPECT_THAT(ask("One", ""), HasSubstr("none was sent"));
  EXPECT_THAT(ask("One", framed(0, "") + framed(0, "")), HasSubstr("more were sent"));
  EXPECT_THAT(ask("One", std::string(6 << 20, '\0')), StartsWith("8 "));
  EXPECT_THAT(ask("None", framed(0, "")), StartsWith("12 "));
}

GO_TEST(Grpc, AStreamsHeadersMayComeLateOrBeSentAtOnce) {
  const Stage stage(ctx, {.both = [](grpc::Call& call, Words& in, Answers& out) -> Result<> {
                      const std::optional<Word> first = DUNLIN_TRY(in.recv());
                      call.headers().add("first", first.value().text());
                      DUNLIN_TRY(call.send_headers());
                      call.trailers().add("last", "yes");
                      return echo_words(call, in, out);
                    }});
  auto chat = stage.client.Both(ctx);
  must(chat.send(word("hello")));
  must(chat.await_headers());
  EXPECT_EQ(chat.info().headers.get("first"), "hello");
  chat.close_send();
  EXPECT_EQ(rest_of(chat), "OK");
  EXPECT_EQ(chat.info().trailers.get("last"), "yes");
  EXPECT_FAILS(chat.send({}), Errc::closed);
}

GO_TEST(Grpc, CancellingOrDestroyingAStreamEndsItsMethodThoughNobodyWaits) {
  const Chan<std::string> ended(1);
  const Stage stage(ctx, {.both = [&](grpc::Call& call, Words& in, Answers& out) {
                      Result<> echoed = echo_words(call, in, out);
                      ended.send(status_of(echoed));
                      return echoed;
                    }});
  for (const bool destroys : {false, true}) {
    const CancelContext calling = ctx.with_cancel();
    std::optional chat = stage.client.Both(calling);
    must(chat->send({}));
    must(chat->recv());
    destroys ? chat.reset() : calling.cancel();
    EXPECT_THAT(must(ended.recv(ctx)), StartsWith("CANCELLED"));
    if (chat) {
      EXPECT_FAILS(chat->recv(), Errc::canceled);
    }
  }
}

GO_TEST(Grpc, ASilentStreamHoldsNoneOfTheMemoryBudgetAndItsCancellationIsCountedAsSuch) {
  const auto value_of = [](const std::string& series) {
    const std::string text = metrics::registry().text();
    const std::size_t start = text.find("\n" + series + " ");
    return start == std::string::npos ? 0 : std::stod(text.substr(start + series.size() + 2));
  };
  const std::string cancelled = R"(dunlin_grpc_server_calls_total{method="/trial.Trial/Both",code="CANCELLED"})";
  const double before = value_of(cancelled);
  const Stage stage(ctx, {});
  auto chat = stage.client.Both(ctx);
  must(chat.send(word(std::string(1 << 20, 'x'))));
  must(chat.recv());
  wait_until([] { return detail::Allowance::total() == 0; });
  chat.cancel();
  wait_until([&] { return value_of(cancelled) == before + 1; });
}

GO_TEST(Grpc, WhatIsNotAWholeGrpcReplyIsNeverSuccess) {
  const auto answer = [](http::Request& req) {
    const std::string_view how = *req.headers().get("how");
    http::Response response{.headers = {{"content-type", how == "html" ? "text/html" : "application/grpc"}}};
    response.body.assign(how == "two" ? 10 : how == "half" ? 3 : how == "none" ? 0 : 5, '\0');
    if (how != "mute" && how != "html") response.trailers.add("grpc-status", how == "odd" ? "99" : "0");
    return response;
  };
  const http::TestServer server(ctx, answer);
  const trial::Trial::Client client{grpc::Channel(server.address().to_string())};
  const auto code = [&](const char* how) {
    const Result<Word> reply = client.One(ctx, {}, {.metadata = {{"how", how}}});
    return reply ? Code::ok : grpc::code_of(reply.error());
  };
  EXPECT_EQ(code("well"), Code::ok);
  for (const char* how : {"two", "half", "none", "mute"}) EXPECT_EQ(code(how), Code::internal) << how;
  for (const char* how : {"html", "odd"}) EXPECT_EQ(code(how), Code::unknown) << how;
  EXPECT_THROW(grpc::Channel("ftp://a"), std::invalid_argument);
}

GO_TEST(Grpc, AServiceCanBeCalledWithNoSocket) {
  Scripted service({});
  const trial::Trial::Client client(
      grpc::Channel("test", {.client = {.transport = http::transport_to(grpc::routes({service}))}}));
  EXPECT_EQ(must(client.One(ctx, word("hello"))).text(), "hello");
  EXPECT_EQ(client.delete_(ctx, {}).error(), Code::unimplemented);
  auto chat = client.Both(ctx);
  must(chat.send(word("a")));
  chat.close_send();
  EXPECT_EQ(rest_of(chat), "a OK");
}

// A Word and a Hint are the health service's request and reply, as far as the wire can tell.
GO_TEST(Grpc, HealthFollowsItsServicesAndTheShutdownWhichAWatchDoesNotHoldUp) {
  const CancelContext serving = ctx.with_cancel();
  Scripted service({});
  grpc::Health health(serving);
  http::TestServer server(serving, grpc::routes({service, health}), {.drain_timeout = 1h});
  const grpc::Channel channel(server.url());
  const auto check = [&](const char* name) -> Result<std::int64_t> {
    trial::Hint status;
    DUNLIN_TRY(channel.call(ctx, "/grpc.health.v1.Health/Check", word(name), status));
    return status.number();
  };
  EXPECT_EQ(check(""), 1);
  EXPECT_EQ(check("trial.Trial"), 1);
  EXPECT_EQ(check("other").error(), Code::not_found);
  EXPECT_EQ(check(std::string(5000, 'x').c_str()).error(), Code::resource_exhausted);

  grpc::ClientReader<trial::Hint> watch(ctx, channel, "/grpc.health.v1.Health/Watch", word("other"), {});
  const auto next = [&] { return must(watch.recv()).value().number(); };
  EXPECT_EQ(next(), 3);
  health.set("other", true);
  EXPECT_EQ(next(), 1);
  EXPECT_OK(server.stop());
  EXPECT_EQ(next(), 2);
  EXPECT_EQ(watch.recv().error(), Code::unavailable);
}

}  // namespace
}  // namespace test

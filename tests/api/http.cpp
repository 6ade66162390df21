#include <dunlin/api.hpp>
#include <dunlin/http/test.hpp>

#include "api/pin.hpp"

namespace test::api {

Result<http::Response> handler(http::Request&);
http::Response middleware(http::Request&, http::Next);
Result<> write_body(const Context&, http::BodyWriter&);
Result<> write_events(const Context&, http::EventWriter&);
Result<> converse(const Context&, const http::WebSocket&);
void finished(const http::Delivery&);

static_assert(http::Handler<http::Router> && http::Handler<http::HandlerFunction> && !http::Handler<decltype(task)>);
static_assert(http::Middleware<http::MiddlewareFunction> && MoveOnly<http::Router>);
PIN(http::Telemetry::start(context(), "name"), Result<http::Telemetry>);
PIN(http::endpoint({.status = 201}, handler), http::Endpoint);
PIN(http::add_openapi(a<http::Router&>(), {.title = "a"}), void);
PIN(http::openapi_document(a<http::Router>()), std::string);
PIN(http::claims<http::Account>(context()), http::Account);
PIN(http::read_content(a<http::Request&>()), Result<std::string_view>);
PIN(http::serve(context(), ":1", handler), Result<>);
PIN(http::serve(context(), net::Listener(), a<http::Router>(), {.max_body = 1}), Result<>);
PIN(http::TestServer(context(), handler).stop(), Result<>);
PIN(http::call_handler(context(), handler, {.url = "/"}), Result<http::Reply>);
PIN(a<http::TestServer>().url("/"), std::string);
PIN(a<http::TestServer>().address(), const net::Address&);
PIN(a<http::Request>().remote_address(), const net::Address&);
PIN(a<http::WebSocket>().remote_address(), const net::Address&);
PIN(a<http::Router>().get("/", handler).post("/", handler).put("/", handler).patch("/", handler).del("/", handler),
    http::Router&);
PIN(a<http::Router>().any("/", handler).handle("GET", "/", handler).use(middleware).mount("/a", http::Router()),
    http::Router&);
PIN(a<http::Router>().group("/a", http::Router()).get("/", middleware, handler), http::Router&);
PIN(a<http::Router>()(a<http::Request>()), http::Response);
PIN(a<http::Next>()(a<http::Request>()), http::Response);

PIN(a<http::Request>().method(), Text);
PIN(a<http::Request>().target(), Text);
PIN(a<http::Request>().raw_path(), Text);
PIN(a<http::Request>().raw_query(), Text);
PIN(a<http::Request>().path(), Text);
PIN(a<http::Request>().host(), Text);
PIN(a<http::Request>().version(), Text);
PIN(a<http::Request>().route(), Text);
PIN(a<http::Request>().param("a"), Text);
PIN(a<http::Request>().query("a"), std::optional<Text>);
PIN(a<http::Request>().cookie("a"), std::optional<Text>);
PIN(a<http::Request>().bearer_token(), std::optional<Text>);
PIN(a<http::Headers>().get("a"), std::optional<Text>);
PIN(a<http::Query>().get("a"), std::optional<Text>);
PIN(a<http::Request>().query(), const http::Query&);
PIN(a<http::Request>().cookies(), const http::Query&);
PIN(a<http::Request>().headers(), http::Headers&);
PIN(a<http::Headers>().add("a", "b").set("a", "b").remove("a"), http::Headers&);
PIN(a<http::Request>().tls(), std::optional<net::TlsInfo>);
PIN(a<http::Request>().body(), Result<Text>);
PIN(a<http::Request>().body_reader().read(context(), Bytes()), Result<Size>);
PIN(a<http::Request>().context(), Context);
PIN(http::draining(context()), Context);
PIN(a<http::Request>().set_context(context()), void);
PIN(a<http::Request>().on_finish(finished), void);
PIN(a<http::Headers>().all("a"), std::vector<Text>);
PIN(a<http::Query>().all("a"), std::vector<Text>);
PIN(http::Headers().get("a"), std::optional<std::string>);
PIN(http::Query("a=1").get("a"), std::optional<std::string>);
PIN(http::Headers().all("a"), std::vector<std::string>);
PIN(http::Query().all("a"), std::vector<std::string>);
PIN(a<http::Headers>().contains("a"), bool);
PIN(a<http::Headers>().empty(), bool);
PIN(a<http::Query>().contains("a"), bool);
PIN(a<http::Query>().empty(), bool);
PIN(*a<http::Headers>().begin(), http::Field);
PIN(*a<http::Query>().begin(), const http::Query::Parameter&);
PIN(a<http::Query>().add("a", "b").encode(), std::string);
PIN(a<http::Query>().size(), Size);

PIN(http::text("a"), http::Response);
PIN(http::text("a", 201), http::Response);
PIN(http::json(std::vector{1}, 201), http::Response);
PIN(http::json({{"a", 1}}), http::Response);
PIN(http::redirect("/", 301), http::Response);
PIN(http::stream(write_body, 201), http::Response);
PIN(http::fail(404), std::unexpected<Error>);
PIN(http::fail(404, "why"), std::unexpected<Error>);
PIN(http::status_of(Errc::full), int);
PIN(http::status_category(), const std::error_category&);
PIN(http::reason_phrase(200), Text);
PIN(http::content_type_of("a.css"), Text);
PIN(http::last_event_id(a<http::Request>()), Text);
PIN(a<http::BodyWriter>().write(context(), "bytes"), Result<>);
PIN(a<http::BodyWriter>().write_file(context(), file::File(), 0, 1), Result<>);
PIN(http::set_cookie(a<http::Response>(), {.name = "a"}), void);
PIN(http::SameSite::lax, http::SameSite);
PIN(http::SameSite::strict, http::SameSite);
PIN(http::SameSite::none, http::SameSite);
static_assert(http::status_hung_up == 499 && http::timeout_header == "X-Timeout-Ms");

PIN(http::parse_json<int>("1"), Result<int>);
PIN(http::read_json<int>(a<http::Request>()), Result<int>);
PIN(http::parse_number("a", "1", 0, 9), Result<int>);
PIN(http::read_form(a<http::Request>()), Result<http::Query>);
PIN(http::read_multipart(a<http::Request>(), {.max_parts = 1}), Result<http::Multipart>);
PIN(a<http::Request>().waited(), Duration);
PIN(a<http::BodyReader>().keep(context(), 1), Result<>);
PIN(http::Multipart(a<http::BodyReader>(), "boundary").next(context()), Result<std::optional<http::Part>>);
PIN(a<http::Multipart>().read(context(), Bytes()), Result<Size>);
PIN(a<http::ReplyBody>().read(context(), Bytes()), Result<Size>);
PIN(a<http::Multipart>().read_all(context()), Result<std::string>);
PIN(a<http::ReplyBody>().read_all(context()), Result<std::string>);

PIN(http::timeout(1s), http::MiddlewareFunction);
PIN(http::request_id(), http::MiddlewareFunction);
PIN(http::access_log(), http::MiddlewareFunction);
PIN(http::json_errors(), http::MiddlewareFunction);
PIN(http::cors({}), http::MiddlewareFunction);
PIN(http::gzip(), http::MiddlewareFunction);
PIN(http::rate_limit({}), http::MiddlewareFunction);
PIN(http::max_in_flight(1), http::MiddlewareFunction);
PIN(context().value(http::request_id_key), const std::string*);
PIN(http::files("root", {.index = "a"}), http::HandlerFunction);
PIN(http::reverse_proxy("http://a", {.keep_host = true}), http::HandlerFunction);
PIN(http::readiness(context()), http::HandlerFunction);
PIN(http::admin(), http::Router);
PIN(http::debug(), http::Router);

static_assert(std::copyable<http::Client> && std::copyable<http::Hub> && std::copyable<http::WebSocket>);
PIN(http::Client().get(context(), "url"), Result<http::Reply>);
PIN(a<http::Client>().post(context(), "url", "type", "body"), Result<http::Reply>);
PIN(a<http::Client>().fetch(context(), {.url = "url"}), Result<http::Reply>);
PIN(a<http::Client>().send(context(), {.url = "url"}), Result<http::StreamingReply>);
PIN(a<http::Client>().close_idle(), void);
PIN(a<http::Reply>().status, int);
PIN(a<http::Reply>().headers, http::Headers);
PIN(a<http::Reply>().body, std::string);
PIN(a<http::Reply>().url, std::string);
PIN(a<http::StreamingReply>().body, http::ReplyBody);

PIN(http::websocket(a<http::Request>(), converse), http::Response);
PIN(http::websocket(a<http::Request>(), {.origins = {"*"}}, converse), http::Response);
PIN(http::hibernating_websocket(a<http::Request>(), {.on_open = converse}), http::Response);
PIN(http::hibernating_websocket(a<http::Request>(), {.origins = {"*"}}, {.on_open = converse}), http::Response);
PIN(http::dial_websocket(context(), "url"), Result<http::WebSocket>);
PIN(http::connect_websocket(context(), net::Conn(), "url", {.protocols = {"a"}}), Result<http::WebSocket>);
PIN(a<http::WebSocket>().send(context(), "text"), Result<>);
PIN(a<http::WebSocket>().send(context(), http::Message()), Result<>);
PIN(a<http::WebSocket>().send_binary(context(), "bytes"), Result<>);
PIN(a<http::WebSocket>().recv(context()), Result<http::Message>);
PIN(a<http::WebSocket>().ignore_messages(), void);
PIN(a<http::WebSocket>().close(), void);
PIN(a<http::WebSocket>().close(http::CloseStatus::going_away, "why"), void);
PIN(a<http::WebSocket>().wait(context()), Result<http::CloseStatus>);
PIN(a<http::WebSocket>().close_status(), std::optional<http::CloseStatus>);
PIN(a<http::WebSocket>().protocol(), Text);

PIN(http::event_stream(write_events), http::Response);
PIN(http::event_stream({.heartbeat = 1s}, write_events), http::Response);
PIN(http::Hub().event_stream(a<http::Request>(), {"topic"}), http::Response);
PIN(a<http::EventWriter>().send(context(), {.data = "a"}), Result<>);
PIN(a<http::EventWriter>().relay(context(), a<http::Subscription>()), Result<>);
PIN(a<http::Hub>().publish("topic", "text"), Result<>);
PIN(a<http::Hub>().publish("topic", http::Event()), Result<>);
PIN(a<http::Hub>().publish_binary("topic", "bytes"), void);
PIN(a<http::Hub>().subscribe("topic", a<http::WebSocket>()), void);
PIN(a<http::Hub>().unsubscribe("topic", a<http::WebSocket>()), void);
PIN(a<http::Hub>().subscribe({"topic"}, "id"), http::Subscription);
PIN(a<http::Hub>().subscribers("topic"), Size);
PIN(a<http::Subscription>().recv(context()), Result<http::Event>);
PIN(a<http::Subscription>().has_gap(), bool);
PIN(http::SlowReader::disconnect, http::SlowReader);
PIN(http::SlowReader::drop_oldest, http::SlowReader);

PIN(a<http::Router>().get("/", http::RouteOptions(), handler).group("/a", http::Router(), {.max_body = 1}).routes(),
    std::vector<http::RouteInfo>);
PIN(a<http::Request>().trailers(), http::Headers);
PIN(a<http::BodyWriter>().set_trailers({{"a", "b"}}), Result<>);
PIN(http::upgrade(a<http::Request>(), "a", http::TunnelFunction()).takeover, http::Takeover);
PIN(http::tunnel(a<http::Request>(), http::TunnelFunction()), http::Response);
PIN(http::send_file(a<http::Request>(), "a"), Result<http::Response>);
PIN(http::shared_bytes(nullptr, "a/b"), http::Response);
PIN(http::network_transport(), http::Transport);
PIN(http::Url::parse("a")->resolve("b"), Result<http::Url>);
PIN(a<http::ReplyBody>().read_piece(context()), Result<Text>);
PIN(http::ClientConn().exchange(context(), a<http::PreparedRequest>(), [](Text) {}), Result<http::ReplyHead>);
PIN(a<http::Request>().client_address(), net::Address);
PIN(a<http::Request>().client_deadline(), std::optional<TimePoint>);
PIN(a<http::Request>().allow_endless_stream(), void);
PIN(a<http::Request>().send_interim(103, {}), Result<>);
PIN(a<http::BodyWriter>().send_head(context(), {}), Result<>);
PIN(a<http::ReplyBody>().take_connection(), Result<http::UpgradedConn>);
PIN(a<http::Reply>().version, Text);
PIN(a<http::ClientNext>()(context()), Result<http::StreamingReply>);
PIN(http::retry({.attempts = 1}), http::ClientMiddleware);
PIN(http::circuit_breaker({.failures = 1}), http::ClientMiddleware);
PIN(http::ForwardProxy::from_environment(), http::ForwardProxy);
PIN(http::get_json<int>(context(), a<http::Client>(), "url"), Result<int>);
PIN(http::post_json<int>(context(), a<http::Client>(), "url", 1), Result<int>);
PIN(http::fetch_json(context(), a<http::Client>(), {.url = "url"}), Result<>);
PIN(http::reverse_proxy({"http://a", "http://b"}), http::HandlerFunction);
PIN(MemoryShare().grow_to(context(), 1, 2), Result<>);
static_assert(ByteReader<http::BodyReader> && ByteReader<http::ReplyBody> && ByteReader<http::Tunnel> &&
              ByteWriter<http::BodyWriter>);

}  // namespace test::api

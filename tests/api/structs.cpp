#include <dunlin/http.hpp>

#include "support/go_test.hpp"

/// Designators compile only in the order of the members.
#define IN_ORDER(Struct, ...) static_assert(requires { Struct{__VA_ARGS__}; })  // NOLINT(bugprone-macro-parentheses)

namespace test {
namespace {

IN_ORDER(ErrGroupOptions, .limit{});
IN_ORDER(file::Info, .type{}, .size{}, .modified{}, .permissions{});
IN_ORDER(file::Entry, .name{}, .type{});
IN_ORDER(file::OpenOptions, .read{}, .write{}, .append{}, .create{}, .truncate{}, .exclusive{}, .permissions{});
IN_ORDER(file::ReadOptions, .max_size{});
IN_ORDER(GoOptions, .stack_size{});
IN_ORDER(LogEntry, .kind{}, .text{}, .level{}, .message{}, .fields{}, .context{}, .request_id{}, .trace_id{});
IN_ORDER(trace::Carrier, .traceparent{}, .tracestate{});
IN_ORDER(ReadAllOptions, .max_size{});
IN_ORDER(net::PoolOptions, .max_connections{}, .max_idle{}, .idle_timeout{}, .max_lifetime{}, .name{});
IN_ORDER(http::RouteOptions, .max_body{}, .body_timeout{}, .timeout{}, .priority{});
IN_ORDER(metrics::Distribution, .bounds{}, .counts{}, .sum{});
IN_ORDER(metrics::MetricOptions, .labels{});
IN_ORDER(metrics::HistogramOptions, .labels{}, .buckets{});
IN_ORDER(Panic, .exception{}, .spawn_site{}, .report{});  // NOLINT(bugprone-throw-keyword-missing)
IN_ORDER(Options, .procs{}, .poller{}, .stack_size{}, .on_panic{}, .exit_grace{}, .max_threads{},
         .max_blocking_threads{}, .processes{}, .raise_file_limit{}, .thread_locals_are_harmless{}, .memory_budget{});
IN_ORDER(RateLimiterOptions, .per_second{}, .burst{});
IN_ORDER(Stats, .goroutines{}, .threads{}, .procs{}, .poller{}, .spawned{}, .steals{}, .panics{}, .connection_errors{},
         .handoffs{}, .preemptions{}, .blocking_calls{}, .blocking_threads{});
IN_ORDER(WorkerPoolOptions, .workers{}, .queue{});
IN_ORDER(WorkerPoolStats, .running{}, .queued{}, .succeeded{}, .failed{}, .panicked{});
IN_ORDER(http::DebugAction, .label{}, .run{});
IN_ORDER(http::DebugOptions, .actions{}, .hosts{});
IN_ORDER(http::AdminOptions, .registry{}, .debug{});
IN_ORDER(http::ClientOptions, .tls{}, .dial_timeout{}, .header_timeout{}, .body_timeout{}, .idle_timeout{},
         .max_connections_per_host{}, .max_idle{}, .max_header{}, .max_body{}, .max_redirects{}, .gzip{},
         .send_deadline{}, .redirect_headers{});
IN_ORDER(http::ClientRequest, .method{}, .url{}, .headers{}, .body{}, .stream{});
IN_ORDER(http::Cookie, .name{}, .value{}, .path{}, .domain{}, .max_age{}, .secure{}, .http_only{}, .same_site{});
IN_ORDER(http::Event, .data{}, .type{}, .id{});
IN_ORDER(http::EventStreamOptions, .heartbeat{}, .retry{});
IN_ORDER(http::FilesOptions, .index{}, .cache_control{}, .dotfiles{});
IN_ORDER(http::Part, .name{}, .filename{}, .headers{});
IN_ORDER(http::MultipartOptions, .max_parts{}, .max_part_header{});
IN_ORDER(http::Field, .name{}, .value{});
IN_ORDER(http::HubOptions, .max_queued{}, .slow_reader{}, .history{}, .name{}, .this_process_only{}, .gap_message{});
IN_ORDER(http::AccessLogOptions, .query{});
IN_ORDER(http::CorsOptions, .origins{}, .methods{}, .headers{}, .expose_headers{}, .credentials{}, .max_age{});
IN_ORDER(http::GzipOptions, .level{}, .min_size{});
IN_ORDER(http::RateLimitOptions, .per_second{}, .burst{}, .key{}, .max_keys{}, .shared{});
IN_ORDER(http::ProxyOptions, .client{}, .strip_prefix{}, .keep_host{});
IN_ORDER(http::Delivery, .status{}, .bytes{}, .complete{});
IN_ORDER(http::Response, .status{}, .headers{}, .body{}, .stream{});
IN_ORDER(http::ServeOptions, .header_timeout{}, .body_timeout{}, .write_timeout{}, .idle_timeout{}, .drain_timeout{},
         .max_header{}, .max_body{}, .tls{}, .max_connections{}, .drain_delay{}, .cancel_on_half_close{}, .metrics{},
         .http2{}, .max_streams{}, .stream_window{}, .admin{}, .connect{}, .priority{}, .trusted_proxies{}, .tracing{});
IN_ORDER(http::Message, .data{}, .binary{});
IN_ORDER(http::CloseStatus, .code{}, .reason{});
IN_ORDER(http::WebSocketLimits, .max_message{}, .ping_interval{}, .pong_timeout{}, .write_timeout{}, .close_timeout{});
IN_ORDER(http::WebSocketOptions, .protocols{}, .origins{}, .limits{});
IN_ORDER(http::WebSocketHandlers, .on_open{}, .on_message{}, .on_close{});
IN_ORDER(http::WebSocketClientOptions, .protocols{}, .headers{}, .tls{}, .handshake_timeout{}, .limits{});
IN_ORDER(net::TlsInfo, .version{}, .cipher{}, .server_name{}, .protocol{}, .resumed{}, .peer_subject{},
         .peer_certificate{});
IN_ORDER(net::DialOptions, .local_address{});
IN_ORDER(net::ListenOptions, .backlog{}, .reuse_port{});
IN_ORDER(net::ReaderOptions, .max_line{});
IN_ORDER(net::ServeOptions, .drain_timeout{}, .tls{}, .max_connections{}, .drain_delay{}, .idle_timeout{});
IN_ORDER(net::Certificate, .cert_file{}, .key_file{});
IN_ORDER(net::TlsServerOptions, .certificates{}, .protocols{}, .client_ca_file{}, .client_certificate_optional{},
         .handshake_timeout{}, .min_version{});
IN_ORDER(net::TlsClientOptions, .ca_file{}, .certificate{}, .protocols{}, .server_name{}, .insecure_skip_verify{},
         .handshake_timeout{}, .min_version{});
IN_ORDER(TestOptions, .runtime{}, .fake_clock{}, .shuffle_seed{}, .deadlock_after{}, .timeout{});

TEST(ApiUnit, TheDefaultsAreThoseThatWereReleased) {
  EXPECT_EQ(ErrGroupOptions().limit, 0);
  EXPECT_FALSE(file::OpenOptions().read);
  EXPECT_FALSE(file::OpenOptions().write);
  EXPECT_FALSE(file::OpenOptions().append);
  EXPECT_FALSE(file::OpenOptions().create);
  EXPECT_FALSE(file::OpenOptions().truncate);
  EXPECT_FALSE(file::OpenOptions().exclusive);
  EXPECT_EQ(file::OpenOptions().permissions, file::Permissions{0666});
  EXPECT_EQ(file::ReadOptions().max_size, 1 << 30);
  EXPECT_EQ(GoOptions().stack_size, 0);
  EXPECT_THAT(metrics::HistogramOptions().buckets,
              testing::ElementsAre(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10));
  EXPECT_EQ(Options().procs, 0);
  EXPECT_EQ(Options().poller, Poller::automatic);
  EXPECT_EQ(Options().stack_size, 0);
  EXPECT_EQ(Options().exit_grace, 500ms);
  EXPECT_EQ(Options().max_threads, 10'000);
  EXPECT_EQ(Options().max_blocking_threads, 512);
  EXPECT_EQ(Options().processes, 1);
  EXPECT_TRUE(Options().raise_file_limit);
  EXPECT_EQ(RateLimiterOptions().per_second, 1);
  EXPECT_EQ(RateLimiterOptions().burst, 1);
  EXPECT_EQ(WorkerPoolOptions().workers, 8);
  EXPECT_EQ(WorkerPoolOptions().queue, 64);
  EXPECT_EQ(http::ClientOptions().dial_timeout, 10s);
  EXPECT_EQ(http::ClientOptions().header_timeout, 60s);
  EXPECT_EQ(http::ClientOptions().body_timeout, 60s);
  EXPECT_EQ(http::ClientOptions().idle_timeout, 90s);
  EXPECT_EQ(http::ClientOptions().max_idle, 256);
  EXPECT_EQ(http::ClientOptions().max_header, 64 << 10);
  EXPECT_EQ(http::ClientOptions().max_body, 8 << 20);
  EXPECT_EQ(http::ClientOptions().max_redirects, 10);
  EXPECT_TRUE(http::ClientOptions().gzip);
  EXPECT_TRUE(http::ClientOptions().send_deadline);
  EXPECT_EQ(http::ClientRequest().method, "GET");
  EXPECT_EQ(http::Cookie().path, "/");
  EXPECT_FALSE(http::Cookie().secure);
  EXPECT_TRUE(http::Cookie().http_only);
  EXPECT_EQ(http::Cookie().same_site, http::SameSite::lax);
  EXPECT_EQ(http::EventStreamOptions().heartbeat, 15s);
  EXPECT_EQ(http::FilesOptions().index, "index.html");
  EXPECT_FALSE(http::FilesOptions().dotfiles);
  EXPECT_EQ(http::MultipartOptions().max_parts, 10'000);
  EXPECT_EQ(http::MultipartOptions().max_part_header, 16 << 10);
  EXPECT_EQ(http::HubOptions().max_queued, 1 << 20);
  EXPECT_EQ(http::HubOptions().slow_reader, http::SlowReader::disconnect);
  EXPECT_EQ(http::HubOptions().history, 0);
  EXPECT_TRUE(http::AccessLogOptions().query);
  EXPECT_THAT(http::CorsOptions().methods, testing::ElementsAre("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"));
  EXPECT_FALSE(http::CorsOptions().credentials);
  EXPECT_EQ(http::CorsOptions().max_age, 10min);
  EXPECT_EQ(http::GzipOptions().level, 4);
  EXPECT_EQ(http::GzipOptions().min_size, 1024);
  EXPECT_EQ(http::RateLimitOptions().per_second, 10);
  EXPECT_EQ(http::RateLimitOptions().burst, 20);
  EXPECT_EQ(http::RateLimitOptions().max_keys, 100'000);
  EXPECT_FALSE(http::ProxyOptions().keep_host);
  EXPECT_EQ(http::Response().status, 200);
  EXPECT_EQ(http::ServeOptions().header_timeout, 10s);
  EXPECT_EQ(http::ServeOptions().body_timeout, 30s);
  EXPECT_EQ(http::ServeOptions().write_timeout, 30s);
  EXPECT_EQ(http::ServeOptions().idle_timeout, 120s);
  EXPECT_EQ(http::ServeOptions().drain_timeout, 30s);
  EXPECT_EQ(http::ServeOptions().max_header, 32 << 10);
  EXPECT_EQ(http::ServeOptions().max_body, 8 << 20);
  EXPECT_EQ(http::ServeOptions().max_connections, 0);
  EXPECT_EQ(http::ServeOptions().drain_delay, 0s);
  EXPECT_TRUE(http::ServeOptions().cancel_on_half_close);
  EXPECT_TRUE(http::ServeOptions().metrics);
  EXPECT_TRUE(http::ServeOptions().http2);
  EXPECT_EQ(http::ServeOptions().max_streams, 100);
  EXPECT_EQ(http::ServeOptions().stream_window, 256 << 10);
  EXPECT_EQ(http::WebSocketLimits().max_message, 1 << 20);
  EXPECT_EQ(http::WebSocketLimits().ping_interval, 30s);
  EXPECT_EQ(http::WebSocketLimits().pong_timeout, 30s);
  EXPECT_EQ(http::WebSocketLimits().write_timeout, 30s);
  EXPECT_EQ(http::WebSocketLimits().close_timeout, 5s);
  EXPECT_EQ(http::WebSocketClientOptions().handshake_timeout, 10s);
  EXPECT_EQ(net::ListenOptions().backlog, 65'535);
  EXPECT_FALSE(net::ListenOptions().reuse_port);
  EXPECT_EQ(net::ReaderOptions().max_line, 64 << 10);
  EXPECT_EQ(net::ServeOptions().drain_timeout, 30s);
  EXPECT_EQ(net::ServeOptions().max_connections, 0);
  EXPECT_EQ(net::ServeOptions().drain_delay, 0s);
  EXPECT_EQ(net::ServeOptions().idle_timeout, 120s);
  EXPECT_FALSE(net::TlsServerOptions().client_certificate_optional);
  EXPECT_EQ(net::TlsServerOptions().handshake_timeout, 10s);
  EXPECT_EQ(net::TlsServerOptions().min_version, net::TlsVersion::v1_2);
  EXPECT_FALSE(net::TlsClientOptions().insecure_skip_verify);
  EXPECT_EQ(net::TlsClientOptions().handshake_timeout, 10s);
  EXPECT_EQ(net::TlsClientOptions().min_version, net::TlsVersion::v1_2);
  EXPECT_FALSE(TestOptions().fake_clock);
  EXPECT_EQ(TestOptions().deadlock_after, 1s);
  EXPECT_EQ(TestOptions().timeout, 60s);
}

}  // namespace
}  // namespace test

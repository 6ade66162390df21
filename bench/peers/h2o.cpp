// The h2o peer: h2o-peer PORT MORE_ROUTES [CERTIFICATE KEY]
//
// It is built on h2o's library and event loop, as h2o's own benchmarks are. The h2o program could give a constant
// answer only through mruby. Like nginx, it has nothing to serialize with, so its JSON is a constant. It serves the
// files of ./static, and speaks HTTP/2 too.

#define H2O_USE_LIBUV 0
#include <h2o.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

constexpr int accepts_per_turn = 64;

struct Constant : h2o_handler_t {
  std::string_view type;
  std::string_view body;
};

void check(bool succeeded, const char* what) {
  if (succeeded) return;
  std::perror(what);
  std::_Exit(EXIT_FAILURE);
}

int answer(h2o_handler_t* handler, h2o_req_t* request) {
  static h2o_generator_t generator{};
  const auto& constant = *static_cast<Constant*>(handler);
  h2o_iovec_t body = h2o_iovec_init(constant.body.data(), constant.body.size());
  request->res.status = 200;
  request->res.reason = "OK";
  request->res.content_length = body.len;
  h2o_add_header(&request->pool, &request->res.headers, H2O_TOKEN_CONTENT_TYPE, nullptr, constant.type.data(),
                 constant.type.size());
  h2o_start_response(request, &generator);
  h2o_send(request, &body, 1, H2O_SEND_STATE_FINAL);
  return 0;
}

void add_route(h2o_hostconf_t* host, const std::string& path, std::string_view type, std::string_view body) {
  h2o_pathconf_t* route = h2o_config_register_path(host, path.c_str(), 0);
  auto* constant = static_cast<Constant*>(h2o_create_handler(route, sizeof(Constant)));
  constant->on_req = answer;
  constant->type = type;
  constant->body = body;
}

void on_accept(h2o_socket_t* listener, const char* error) {
  for (int count = 0; error == nullptr && count < accepts_per_turn; ++count) {
    h2o_socket_t* socket = h2o_evloop_socket_accept(listener);
    if (socket == nullptr) return;
    h2o_accept(static_cast<h2o_accept_ctx_t*>(listener->data), socket);
  }
}

SSL_CTX* load_certificate(const char* certificate, const char* key) {
  SSL_CTX* tls = SSL_CTX_new(TLS_server_method());
  check(SSL_CTX_use_certificate_chain_file(tls, certificate) == 1, certificate);
  check(SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) == 1, key);
  h2o_ssl_register_alpn_protocols(tls, h2o_http2_alpn_protocols);
  return tls;
}

int listen_on_loopback(int port) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int on = 1;
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  check(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0, "SO_REUSEADDR");
  check(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0, "bind");
  check(listen(listener, SOMAXCONN) == 0, "listen");
  return listener;
}

}  // namespace

int main(int argc, char** argv) {
  errno = EINVAL;
  check(argc == 3 || argc == 5, "usage: h2o-peer PORT MORE_ROUTES [CERTIFICATE KEY]");
  check(std::signal(SIGPIPE, SIG_IGN) != SIG_ERR, "SIGPIPE");

  h2o_globalconf_t configuration;
  h2o_config_init(&configuration);
  configuration.server_name = h2o_iovec_init("", 0);  // the others send no such field, or a short one
  h2o_hostconf_t* host = h2o_config_register_host(&configuration, h2o_iovec_init(H2O_STRLIT("default")), UINT16_MAX);
  constexpr std::string_view text = "text/plain; charset=utf-8";
  add_route(host, "/plaintext", text, "Hello, World!");
  add_route(host, "/json", "application/json", R"({"message":"Hello, World!"})");
  for (int number = 0; number < std::stoi(argv[2]); ++number) {
    add_route(host, "/api/v1/resource" + std::to_string(number), text, "Hello, World!");
  }
  h2o_file_register(h2o_config_register_path(host, "/static", 0), "static", nullptr, nullptr, 0);

  h2o_context_t context;
  h2o_context_init(&context, h2o_evloop_create(), &configuration);
  h2o_accept_ctx_t acceptor{};
  acceptor.ctx = &context;
  acceptor.hosts = configuration.hosts;
  if (argc == 5) acceptor.ssl_ctx = load_certificate(argv[3], argv[4]);

  h2o_socket_t* listener =
      h2o_evloop_socket_create(context.loop, listen_on_loopback(std::stoi(argv[1])), H2O_SOCKET_FLAG_DONT_READ);
  listener->data = &acceptor;
  h2o_socket_read_start(listener, on_accept);
  while (h2o_evloop_run(context.loop, INT32_MAX) == 0 || errno == EINTR) continue;
  check(false, "the event loop");
}

#pragma once

#include <dunlin/http.hpp>

#include <expected>
#include <string>
#include <vector>

namespace demo {

struct Flags {
  std::string listen = "127.0.0.1:8080";
  std::string admin;
  std::vector<std::string> admin_hosts;
  dunlin::net::Certificate certificate;
  dunlin::file::Path static_root;
  dunlin::Options runtime;
  dunlin::http::ServeOptions server;
  dunlin::http::WebSocketOptions websocket{.compress = true};
  std::size_t max_upload = 0;  // 0 leaves it to `server.max_body`
  bool access_log = false;
  bool lab = false;
  bool health_check = false;
};

/// The flags, from the arguments and the environment; or, once help or an error has been printed, the exit status.
std::expected<Flags, int> parse_flags(int argc, char** argv);

}  // namespace demo

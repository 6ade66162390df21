// dunlin-load's command line.
#pragma once

#include <dunlin/core/file.hpp>
#include <dunlin/net/tls.hpp>

#include <expected>
#include <optional>
#include <string>
#include <vector>

namespace load_tester {

using namespace dunlin;

struct Flags {
  std::string url;
  std::size_t connections = 64;
  double rate = 0;  // zero for as many as are answered
  Duration duration = 10s;
  double ramp = 20'000;
  Duration timeout = 30s;
  std::size_t processes = 0;  // zero for as many as it takes
  std::string source;
  bool hold = false;
  bool reset = false;

  bool http2 = false;
  std::size_t streams = 1;  // on each connection

  file::Path requests;
  std::string method;
  std::vector<std::string> headers;
  std::optional<std::string> body;
  file::Path body_file;
  net::TlsClientOptions tls;

  int expect_status = 0;
  std::optional<std::string> expect_body;
  std::optional<std::string> expect_push;

  std::vector<std::string> merge;  // if there are any, nothing is loaded

  bool json = false;
  file::Path html;
  bool quiet = false;
};

/// Or the exit status, once help or an error has been printed.
std::expected<Flags, int> parse_flags(int argc, char** argv);

}  // namespace load_tester

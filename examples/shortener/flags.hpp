#pragma once

#include <expected>
#include <string>

#include "clicks.hpp"

namespace shortener {

struct Flags {
  std::string listen = "127.0.0.1:8080";
  std::string admin = "127.0.0.1:9090";
  std::string database;
  std::string token;
  std::size_t connections = 8;
  Duration timeout = 10s;
  Duration drain_delay = 2s;
  BatchOptions batches;
};

/// Or the exit status, once help or an error has been printed.
[[nodiscard]] std::expected<Flags, int> parse_flags(int argc, char** argv);

}  // namespace shortener

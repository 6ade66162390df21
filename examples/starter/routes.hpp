#pragma once

#include <dunlin/api.hpp>

struct Config {
  std::string listen = "127.0.0.1:8080";
  dunlin::Secret key;
};
DUNLIN_STRUCT(Config, (listen, about("The address to serve on")),
              (key, required, length(16), about("What clients send in X-API-Key")))

dunlin::http::Router make_routes(const Config& config);

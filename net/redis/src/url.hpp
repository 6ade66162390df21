#pragma once

#include <dunlin/core/result.hpp>

namespace dunlin::redis::detail {

struct Endpoint {
  std::string address;  // for net::dial
  bool is_tls = false;
  std::string user = {};
  std::string password = {};
  std::string database = {};
};

/// Its errors quote no part of `url`.
[[nodiscard]] Result<Endpoint> parse_url(std::string_view url);

}  // namespace dunlin::redis::detail

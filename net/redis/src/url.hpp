#pragma once

#include <dunlin/core/result.hpp>

namespace dunlin::redis::detail {

struct Endpoint {
  std::string address;  // for net::dial
  bool is_tls = false;
  std::string user = {};
  std::string password = {};
  std::string database = {};
  bool user_may_be_password = false;  // as redis-cli has it, if there is no colon and no other password
};

/// Its errors quote no part of `url`.
[[nodiscard]] Result<Endpoint> parse_url(std::string_view url);

}  // namespace dunlin::redis::detail

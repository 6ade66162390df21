// The client's own transport.
#pragma once

#include <dunlin/http/client.hpp>
#include <dunlin/net/pool.hpp>

namespace dunlin::http::detail {

class Network : public std::enable_shared_from_this<Network> {
 public:
  explicit Network(http::ClientOptions client_options);

  /// As a Transport. It retries as `Client` says.
  Result<http::StreamingReply> exchange(const Context& ctx, const http::Url& url,
                                        const std::shared_ptr<http::ClientRequest>& request) const;

  const http::ClientOptions options;
  const net::Pool<net::Conn> pool;
};

}  // namespace dunlin::http::detail

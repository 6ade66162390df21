// The client's own transport.
#pragma once

#include <map>

#include "client/call.hpp"
#include "client/host.hpp"

namespace dunlin::http::detail {

class Network : public std::enable_shared_from_this<Network> {
 public:
  explicit Network(http::ClientOptions client_options);

  /// As a Transport. It retries as `Client` says.
  Result<http::StreamingReply> exchange(const Context& ctx, const http::Url& url,
                                        const std::shared_ptr<http::ClientRequest>& request) const;
  void close_idle() const;

  const http::ClientOptions options;

 private:
  Result<http::StreamingReply> exchange_untraced(const Context& ctx, const http::Url& url,
                                                 const std::shared_ptr<http::ClientRequest>& request) const;
  static constexpr std::size_t fewest_hosts_to_sweep = 512;

  using Hosts = std::map<std::string, std::shared_ptr<Host>, std::less<>>;

  Result<std::shared_ptr<Host>> find_host(std::string_view key, const http::Url& url, http::Version version) const;
  Result<http::StreamingReply> exchange_with(const Context& ctx, Host& host, std::string_view key, const http::Url& url,
                                             const std::shared_ptr<http::ClientRequest>& request,
                                             TimePoint start) const;
  Result<std::unique_ptr<Call>> make_call(const Context& ctx, Host& host, std::string_view key, PoolLoan::Want want,
                                          Call::Terms terms) const;
  Result<std::unique_ptr<Call>> call_on_own_connection(const Context& ctx, Host& host, std::string_view key,
                                                       const std::shared_ptr<Endpoint>& endpoint, PoolLoan::Want want,
                                                       Call::Terms terms) const;
  void close_idle_sessions(std::size_t kept) const;

  const std::shared_ptr<PoolState> pool_;
  mutable Mutex mutex_;
  mutable Hosts hosts_;                                              // mutex_
  mutable std::size_t hosts_at_next_sweep_ = fewest_hosts_to_sweep;  // mutex_
};

}  // namespace dunlin::http::detail

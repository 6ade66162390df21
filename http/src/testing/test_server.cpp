#include <dunlin/http/test.hpp>

#include <stdexcept>

#include "core/internal/log.hpp"

namespace dunlin::http {

TestServer::~TestServer() {
  if (const Result<> stopped = stop(); !stopped) detail::log("TestServer: {}", stopped.error());
}

net::Listener TestServer::listen() {
  Result<net::Listener> listener = net::listen("127.0.0.1:0");
  if (!listener) throw std::runtime_error(listener.error().message());
  address_ = listener->address();
  return *std::move(listener);
}

std::string TestServer::url(std::string_view target) const {
  return fmt::format("{}://{}{}", secure_ ? "https" : "http", address_, target);
}

Result<> TestServer::stop() {
  ctx_.cancel();
  running_.wait();
  return std::exchange(result_, {});
}

}  // namespace dunlin::http

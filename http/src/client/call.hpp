#pragma once

#include "client/network.hpp"
#include "client/reply_stream.hpp"
#include "client/upload.hpp"
#include "codec/h1/response_parser.hpp"

namespace dunlin::http::detail {

/// One request and its reply, on one connection. It is the source of the reply's body, as that was sent.
class Call final : public ReplySource {
 public:
  using Lease = net::Pool<net::Conn>::Lease;

  Call(std::shared_ptr<const Network> network, Lease lease, std::shared_ptr<http::ClientRequest> request);

  /// Sends the request, and returns once the reply's head is in.
  Result<> start(const Context& ctx, const http::Url& url);
  /// Whether that failed because a pooled connection died before any byte of a reply.
  [[nodiscard]] bool was_stale() const noexcept { return was_stale_; }

  Result<std::string_view> next(const Context& ctx) override;
  [[nodiscard]] bool finished() const noexcept override { return parser_.finished(); }
  [[nodiscard]] std::uint64_t declared_remainder() const noexcept override { return parser_.declared_remainder(); }
  [[nodiscard]] std::string_view trailer_lines() const noexcept override { return parser_.trailer_lines(); }

  ResponseHead head;

 private:
  [[nodiscard]] net::Conn& conn() const noexcept { return **lease_; }
  Result<> send(const Context& ctx, const http::Url& url);
  Result<> read_head(const Context& ctx);
  Result<std::size_t> fill(const Context& ctx);
  Result<> meet_eof();
  void give_back_if_finished();

  const std::shared_ptr<const Network> network_;
  const std::shared_ptr<http::ClientRequest> request_;
  ResponseParser parser_;
  Buffer input_;
  bool heard_ = false;  // any byte of a reply
  bool was_stale_ = false;
  Result<> verdict_;  // of the parser
  std::optional<Lease> lease_;
  std::optional<Upload> upload_;  // after what it uses
};

}  // namespace dunlin::http::detail

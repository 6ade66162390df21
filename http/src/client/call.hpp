#pragma once

#include <dunlin/detail/request_parts.hpp>

#include "client/pool.hpp"
#include "client/upload.hpp"
#include "codec/h1/response_parser.hpp"

namespace dunlin::detail {

/// One request and its reply, on one connection. It is the source of the reply's body, as that was sent.
class Call final : public BodySource {
 public:
  /// Sends `request`, whose `url` it ignores, and returns once the reply's head is in. It retries as `Client` says.
  static Result<std::unique_ptr<Call>> make(const Context& ctx, const std::shared_ptr<ConnectionPool>& pool,
                                            const Url& url, const std::shared_ptr<http::ClientRequest>& request);

  Call(std::shared_ptr<ConnectionPool> pool, std::shared_ptr<http::ClientRequest> request);

  Result<std::string_view> next(const Context& ctx) override;
  [[nodiscard]] bool finished() const noexcept override { return parser_.finished(); }
  [[nodiscard]] std::uint64_t declared_remainder() const noexcept { return parser_.declared_remainder(); }

  /// Drops the body if it is short and on its way, so that the connection can be used again.
  void discard(const Context& ctx);

  ResponseHead head;

 private:
  Result<> start(const Context& ctx, const Url& url, bool may_reuse);
  Result<> send(const Context& ctx, const Url& url);
  Result<> read_head(const Context& ctx);
  Result<std::size_t> fill(const Context& ctx);
  Result<> meet_eof();
  void give_back_if_finished();

  const std::shared_ptr<ConnectionPool> pool_;
  const std::shared_ptr<http::ClientRequest> request_;
  ResponseParser parser_;
  Buffer input_;
  bool heard_ = false;      // any byte of a reply
  bool was_stale_ = false;  // a pooled connection that died before that
  Result<> verdict_;        // of the parser
  std::optional<ConnectionPool::Loan> loan_;
  std::optional<Upload> upload_;  // after what it uses
};

}  // namespace dunlin::detail

#pragma once

#include "client/call.hpp"
#include "client/h2/session.hpp"
#include "message/outgoing_request.hpp"

namespace dunlin::http::detail::h2 {

/// A call in HTTP/2, which is one stream of a connection that others share.
class ClientCall final : public Call {
 public:
  /// `was_reused` says that the connection was not opened for this call.
  ClientCall(Terms terms, Seat seat, bool was_reused) noexcept
      : Call(std::move(terms)), seat_(std::move(seat)), was_reused_(was_reused) {}
  ClientCall(const ClientCall&) = delete;
  ClientCall& operator=(const ClientCall&) = delete;
  ~ClientCall() override { leave(); }

  Result<ResponseHead> start(const Context& ctx, const http::Url& url) override;
  [[nodiscard]] std::string_view version() const noexcept override { return "HTTP/2"; }

  Result<std::string_view> next(const Context& ctx) override;
  [[nodiscard]] bool finished() const noexcept override { return !seat_; }
  [[nodiscard]] bool has_arrived() const override;
  [[nodiscard]] std::uint64_t declared_remainder() const noexcept override { return remainder_; }
  [[nodiscard]] std::string_view trailer_lines() const noexcept override { return stream_.trailers.view(); }

 private:
  Result<> send(const Context& ctx, const http::Url& url, std::unique_lock<Mutex>& lock);
  Result<ResponseHead> await_head(const Context& ctx, std::unique_lock<Mutex>& lock);
  std::unexpected<Error> explain_failure(const Error& failure);
  void widen_window();
  void leave();

  Seat seat_;  // until the reply has been read
  ClientStream stream_;
  const bool was_reused_;
  bool heard_ = false;  // an interim reply
  Buffer piece_;
  std::uint64_t remainder_ = 0;
  std::int32_t window_ = ClientStream::first_window;
  std::size_t taken_in_window_ = 0;
};

}  // namespace dunlin::http::detail::h2

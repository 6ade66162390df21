#pragma once

#include <dunlin/detail/request_parts.hpp>

#include <optional>

#include "server/transport.hpp"
#include "wire/request_parser.hpp"

namespace dunlin::detail {

/// The body of an HTTP/1 request, read from the connection as the handler asks for it.
class RequestBody final : public BodySource {
 public:
  RequestBody(RequestParser& parser, Transport& transport, Duration timeout) noexcept
      : parser_(parser), transport_(transport), timeout_(timeout), patience_(timeout) {}

  Result<std::string_view> next(const Context& ctx) override;
  [[nodiscard]] bool finished() const noexcept override { return parser_.finished(); }

  /// Says "100 Continue", if the client is waiting for that.
  Result<> invite();

  /// Reads and drops what the handler left, if that is little, so that the connection can be used again.
  void discard();

  /// Why the body cannot be read, if the client is to blame.
  [[nodiscard]] const std::optional<Error>& fault() const noexcept { return fault_; }

 private:
  [[nodiscard]] bool awaits_invitation() const noexcept;
  Result<> wait_for_more(const Context& ctx);
  std::unexpected<Error> blame_client(std::unexpected<Error> fault);

  RequestParser& parser_;
  Transport& transport_;
  const Duration timeout_;
  Duration patience_;         // what is left of the timeout
  std::size_t received_ = 0;  // since the timeout was last renewed
  bool invited_ = false;
  std::optional<Error> fault_;
  Buffer head_bytes_;  // the first input buffer, which the Request has views of
  bool head_kept_ = false;
};

}  // namespace dunlin::detail

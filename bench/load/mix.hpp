// The requests of a run, and the share of each.
#pragma once

#include <dunlin/http/client_conn.hpp>

#include "flags.hpp"

namespace load_tester {

/// A request as the flags or a file describe it.
struct RequestSpec {
  http::Url url;
  std::string method = {};  // empty for the default
  http::Headers headers = {};
  std::optional<std::string> body = {};
  int expect_status = 0;
  std::optional<std::string> expect_body = {};
  double weight = 1;
};

/// One that is ready to be sent many times, in one version of HTTP.
struct Request {
  static Result<Request> make(RequestSpec spec, bool http2);

  std::string method;
  std::string target;
  int expect_status = 0;
  std::optional<std::string> expect_body;

  std::optional<http::PreparedRequest> http1 = {};
  std::vector<std::pair<std::string, std::string>> http2_fields = {};
  std::string http2_body = {};
};

struct Answer {
  /// Takes the next piece of the body, which is compared as it passes and never kept.
  void read(const Request& request, std::string_view piece) noexcept {
    if (request.expect_body && body_matches)
      body_matches = request.expect_body->compare(body_bytes, piece.size(), piece) == 0;
    body_bytes += piece.size();
  }
  void finish(const Request& request) noexcept {
    if (request.expect_body && body_bytes != request.expect_body->size()) body_matches = false;
  }

  int status = 0;  // none for a WebSocket
  std::uint64_t body_bytes = 0;
  bool body_matches = true;
  bool keep_alive = false;
  Duration held_back = {};  // before it was sent, because the server allows no more streams
};

class Mix {
 public:
  /// One of weight zero is checked, and left out.
  Result<> add(RequestSpec spec, bool http2);

  [[nodiscard]] std::size_t size() const noexcept { return requests_.size(); }

  /// The request for a turn. Any run of turns has each in its share, much more closely than chance would.
  [[nodiscard]] const Request& at(std::uint64_t turn) const noexcept;

  /// "GET, POST".
  [[nodiscard]] std::string methods() const;

 private:
  std::vector<Request> requests_;
  std::vector<double> weight_so_far_;
};

}  // namespace load_tester

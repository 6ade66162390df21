#pragma once

#include "cache.hpp"
#include "feed.hpp"
#include "store.hpp"

namespace shortener {

/// What the handlers share. It must outlive the server.
struct Service {
  Store store;
  Sender<LinkId> clicks;
  Feed feed;
  Cache cache = {};
};

/// Answers /{code}, and counts the click.
[[nodiscard]] http::HandlerFunction redirects(Service& service);

/// What goes under /api, for callers who have `token`.
[[nodiscard]] http::Router api(Service& service, const std::string& token);

/// Refuses a request without `token`.
[[nodiscard]] http::MiddlewareFunction require_token(const std::string& token);

/// Every link, as a CSV file.
[[nodiscard]] Result<http::Response> export_links(const Context& ctx, const Store& store);

}  // namespace shortener

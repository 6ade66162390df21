// Clicks reach the database in batches, so that a redirect never waits for a write.
#pragma once

#include "feed.hpp"
#include "store.hpp"

namespace shortener {

struct BatchOptions {
  Duration period = 1s;
  /// How long the last batches may wait for the database.
  Duration final_timeout = 30s;
};

/// Runs until `clicks` is closed and all that it brought is stored; or fails, and says how many clicks were not.
[[nodiscard]] Result<> store_clicks(const Receiver<LinkId>& clicks, const Store& store, const Feed& feed,
                                    const BatchOptions& options);

}  // namespace shortener

// An HTTP service that counts how often each request has run, and a caller that checks each reply.
#pragma once

#include <map>

#include "simulation/chaos.hpp"

namespace test {

class Ledger {
 public:
  struct Call {
    std::string method = "POST";
    std::size_t sent = 0;    // bytes
    std::size_t wanted = 0;  // likewise
    Duration work = 0s;
  };

  /// Starts the host `api`.
  explicit Ledger(const http::ServeOptions& options = {}) {
    sim::host("api", [this, options](const Context& ctx) {
      return http::serve(ctx, ":80", [this](http::Request& req) { return answer(req); }, options);
    });
  }
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  ~Ledger() {
    sleep(1s);  // for requests that are still on their way
    sim::stop("api");
    for (const auto& [id, entry] : entries_) {
      EXPECT_LE(entry.runs, entry.most_runs)
          << "request " << id << ", a " << entry.call.method << ": " << entry.outcome;
    }
  }

  static Call any_call() {
    const bool is_post = sim::random(2) == 0;
    return {is_post ? "POST" : "GET", is_post ? one_of<std::size_t>({0, 10, 5000, 70'000}) : 0,
            one_of<std::size_t>({0, 10, 5000, 70'000}), some_time(100ms)};
  }

  /// A reply must be this request's own. A POST may run once, and not at all if the client says that it was not sent.
  Result<> call(const Context& ctx, const http::Client& client, const Call& what) {
    const std::size_t id = entries_.size();
    Entry& entry = entries_[id] = {what};
    const Result<http::Reply> reply =
        client.fetch(ctx, {what.method, fmt::format("http://api/{}", id), {}, pattern(id, what.sent)});
    entry.outcome = message_of(reply);
    if (what.method == "POST")
      entry.most_runs = !reply && reply.error().find_detail<http::NotSent>() != nullptr ? 0 : 1;
    if (!reply) return fail(reply.error().with_detail(Id{id}));
    if (reply->status != 200) return fail(Error(Errc::full, std::to_string(reply->status)).with_detail(Id{id}));
    EXPECT_TRUE(reply->body == pattern(id + 1, what.wanted)) << "request " << id << " has a wrong reply";
    return {};
  }

  /// For the error of a call.
  [[nodiscard]] bool has_run(const Error& error) const { return entries_.at(error.find_detail<Id>()->id).runs != 0; }

  std::size_t running = 0;
  std::size_t most_running = 0;

 private:
  struct Id {
    std::size_t id;
  };

  struct Entry {
    Call call;
    int runs = 0;
    int most_runs = INT_MAX;
    std::string outcome = {};
  };

  Result<http::Response> answer(http::Request& req) {
    const std::size_t id = std::stoul(std::string(req.path().substr(1)));
    Entry& entry = entries_.at(id);
    ++entry.runs;
    most_running = std::max(most_running, ++running);
    const Defer uncount([&] { --running; });
    const std::string_view body = DUNLIN_TRY(req.body());
    EXPECT_TRUE(body == pattern(id, entry.call.sent)) << "request " << id << " has a wrong body";
    DUNLIN_TRY(sleep(req.context(), entry.call.work));
    return http::text(pattern(id + 1, entry.call.wanted));
  }

  std::map<std::size_t, Entry> entries_;
};

inline http::Version any_version() {
  return one_of({http::Version::http1, http::Version::http2});
}

}  // namespace test

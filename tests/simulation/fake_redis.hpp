// As much of a Redis server as the simulations need, since the real one has real sockets. Its data survives a crash.
#pragma once

#include <deque>
#include <map>

#include "simulation/chaos.hpp"

namespace test {

class FakeRedis {
 public:
  /// Starts the host `redis`.
  FakeRedis() {
    sim::host("redis", [this](const Context& ctx) {
      return net::serve(ctx, ":6379", [this](const Context& own, net::Conn conn) { serve(draining(own), conn); });
    });
  }
  FakeRedis(const FakeRedis&) = delete;
  FakeRedis& operator=(const FakeRedis&) = delete;
  ~FakeRedis() { sim::stop("redis"); }

  void add(const std::string& element) {
    const std::scoped_lock lock(mutex_);
    push(element);
  }

  std::map<std::string, int> counters;
  std::deque<std::string> list;

 private:
  using Output = Chan<std::string>;

  static std::string bulk(const std::string& text) { return fmt::format("${}\r\n{}\r\n", text.size(), text); }

  static Result<std::vector<std::string>> read_command(const Context& ctx, net::Reader& reader) {
    std::vector<std::string> words(std::stoul(DUNLIN_TRY(reader.read_line(ctx)).substr(1)));
    for (std::string& each : words) {
      each.resize(std::stoul(DUNLIN_TRY(reader.read_line(ctx)).substr(1)) + 2);
      DUNLIN_TRY(reader.read_exact(ctx, each));
      each.resize(each.size() - 2);
    }
    return words;
  }

  void push(const std::string& element) {
    if (blocked_.empty()) return list.push_back(element);
    blocked_.extract(blocked_.begin()).mapped().send("*2\r\n" + bulk("list") + bulk(element));
  }

  void serve(const Context& ctx, net::Conn& conn) {
    const int id = ++clients_;
    const Output output(1000);
    WaitGroup writer;
    writer.go([&] {
      while (const Result<std::string> reply = output.recv(ctx)) std::ignore = conn.write(ctx, *reply);
    });
    net::Reader reader(conn);
    while (const Result<std::vector<std::string>> words = read_command(ctx, reader)) {
      const std::scoped_lock lock(mutex_);
      if (std::string reply = run(id, output, *words); !reply.empty()) output.send(std::move(reply));
    }
    const std::scoped_lock lock(mutex_);
    blocked_.erase(id);
    subscribers_.erase(id);
    output.close();
  }

  std::string run(int id, const Output& output, const std::vector<std::string>& words) {
    const std::string& name = words[0];
    if (name == "PING") return subscribers_.contains(id) ? "*2\r\n" + bulk("pong") + bulk("") : "+PONG\r\n";
    if (name == "CLIENT" && words[1] == "ID") return fmt::format(":{}\r\n", id);
    if (name == "GET") return bulk("value of " + words[1]);
    if (name == "INCRBY") return fmt::format(":{}\r\n", std::stoi(words[1]) * ++counters[words[1]]);
    if (name == "CLIENT") {
      if (auto waiter = blocked_.extract(std::stoi(words[2]))) waiter.mapped().send("-UNBLOCKED client unblocked\r\n");
    } else if (name == "BLPOP") {
      blocked_.emplace(id, output);
      if (list.empty()) return "";
      const std::string element = list.front();
      list.pop_front();
      push(element);
      return "";
    } else if (name == "SUBSCRIBE") {
      subscribers_.emplace(id, output);
      return "*3\r\n" + bulk("subscribe") + bulk(words[1]) + ":1\r\n";
    } else if (name == "PUBLISH") {
      for (const auto& [other, each] : subscribers_)
        each.send("*3\r\n" + bulk("message") + bulk(words[1]) + bulk(words[2]));
    }
    return ":1\r\n";
  }

  Mutex mutex_;
  int clients_ = 0;
  std::map<int, Output> blocked_;
  std::map<int, Output> subscribers_;
};

}  // namespace test

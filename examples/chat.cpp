// A chat server: each line that a client sends goes to all of them. example-chat [ADDRESS]

#include <dunlin/net.hpp>

#include <map>

using namespace dunlin;

namespace {

class Room {
 public:
  int join(Sender<std::string> inbox) {
    const std::scoped_lock lock(mutex_);
    inboxes_.emplace(++last_id_, std::move(inbox));
    return last_id_;
  }

  void leave(int id) {
    const std::scoped_lock lock(mutex_);
    inboxes_.erase(id);
  }

  /// One who is too far behind misses the line, and holds up nobody.
  void say(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, inbox] : inboxes_) std::ignore = inbox.try_send(line);
  }

 private:
  Mutex mutex_;
  int last_id_ = 0;
  std::map<int, Sender<std::string>> inboxes_;
};

Result<> attend(const Context& ctx, Room& room, net::Conn conn) {
  const Chan<std::string> inbox(64);
  const int id = room.join(inbox);
  const Defer leave([&] { room.leave(id); });
  room.say(fmt::format("guest {} has joined\n", id));

  ErrGroup both(draining(ctx));  // when one side fails, so does the other
  both.go([&](const Context& until) -> Result<> {
    for (net::Reader reader(conn, {.max_line = 4096});;) {
      const std::string line = DUNLIN_TRY(reader.read_line(until));
      room.say(fmt::format("guest {}: {}\n", id, line));
    }
  });
  both.go([&](const Context& until) -> Result<> {
    for (;;) {
      const std::string line = DUNLIN_TRY(inbox.recv(until));
      DUNLIN_TRY(conn.write(until.with_timeout(30s), line));
    }
  });
  return both.wait();
}

}  // namespace

int main(int argc, char** argv) {
  return run([&](const Context& ctx) -> Result<> {
    net::Listener listener = DUNLIN_TRY(net::listen(ctx, argc > 1 ? argv[1] : "127.0.0.1:7000"));
    write_log("chatting on {}", listener.address());
    Room room;
    return net::serve(ctx, std::move(listener),
                      [&](const Context& own, net::Conn conn) { return attend(own, room, std::move(conn)); });
  });
}

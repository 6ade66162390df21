// The floor: what a keep-alive request costs when the server does nothing but move bytes.
//
// One thread answers every receive with the same response and parses nothing, so it is an HTTP server only to a client
// that sends each request in one piece and waits for the answer. Or it echoes. It takes every shortcut that io_uring
// offers, those a scheduler cannot take included: a single issuer, deferred task work (Linux 6.1), direct descriptors,
// multishot accept and receive, and no completion for a send that succeeds. It never delays an answer to gather a
// larger batch.

#include <arpa/inet.h>
#include <liburing.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace {

constexpr unsigned ring_entries = 1024;
constexpr rlim_t max_connections = 65536;
constexpr std::uint16_t buffer_group = 0;
constexpr std::uint16_t buffer_count = 4096;
constexpr std::uint16_t echo_buffer_count = 512;
constexpr unsigned buffer_size = 2048 + 64;  // An odd number of cache lines, so that they do not share a cache set.
constexpr std::size_t page_size = 65536;     // The largest in use, so aligned on every architecture.

// liburing returns the error negated; libc leaves it in errno.
void check_uring(int result, const char* what) {
  if (result < 0) {
    throw std::system_error(-result, std::generic_category(), what);
  }
}

void check_libc(int result, const char* what) {
  check_uring(result < 0 ? -errno : result, what);
}

std::uint16_t parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  if (error != std::errc{} || end != text.end() || port == 0) {
    throw std::invalid_argument("not a port: " + std::string(text));
  }
  return port;
}

int listen_on_loopback(std::uint16_t port) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  check_libc(listener, "socket");

  const int on = 1;
  check_libc(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "SO_REUSEADDR");
  // Accepted sockets inherit this. They are direct descriptors, out of setsockopt's reach.
  check_libc(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");

  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  check_libc(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  check_libc(listen(listener, SOMAXCONN), "listen");
  return listener;
}

// The demo's answer to GET /plaintext or /json, with the clock stopped; or nothing, for an echo.
std::string make_response(std::string_view kind) {
  if (kind == "echo") {
    return {};
  }
  if (kind != "plaintext" && kind != "json") {
    throw std::invalid_argument("not a kind of answer: " + std::string(kind));
  }
  const std::string body = kind == "json" ? R"({"message":"Hello, World!"})" : "Hello, World!";
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  gmtime_r(&now, &utc);
  std::array<char, sizeof "Thu, 01 Jan 1970 00:00:00 GMT"> date{};
  const std::size_t length = std::strftime(date.data(), date.size(), "%a, %d %b %Y %H:%M:%S GMT", &utc);

  std::string response = "HTTP/1.1 200 OK\r\n";
  response += "Date: " + std::string(date.data(), length) + "\r\n";
  response += kind == "json" ? "Content-Type: application/json\r\n" : "Content-Type: text/plain; charset=utf-8\r\n";
  response += "Content-Length: " + std::to_string(body.size()) + "\r\n";
  response += "\r\n";
  return response + body;
}

enum class Operation : std::uint32_t { accept, receive, send, close };

// A request's user data, and all the state that a connection has.
struct Tag {
  Operation operation;
  int slot;  // In the ring's table of direct descriptors.
};

// Lives as long as the process, which leaves the cleaning up to the kernel.
class Floor {
 public:
  Floor(int listener, std::string response) : response_(std::move(response)), listener_(listener) {
    check_uring(io_uring_queue_init(ring_entries, &ring_,
                                    IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_SUBMIT_ALL),
                "io_uring_setup");
    check_uring(io_uring_register_ring_fd(&ring_), "register the ring");
    register_slots();
    register_buffers();
  }

  [[noreturn]] void run() {
    arm_accept();
    for (;;) {
      // One system call sends the last batch's answers and collects the next batch.
      const int submitted = io_uring_submit_and_wait(&ring_, 1);
      if (submitted != -EINTR) {
        check_uring(submitted, "io_uring_enter");
      }

      unsigned head = 0;
      unsigned seen = 0;
      io_uring_cqe* completion = nullptr;
      io_uring_for_each_cqe(&ring_, head, completion) {
        dispatch(*completion);
        ++seen;
      }
      io_uring_cq_advance(&ring_, seen);
    }
  }

 private:
  void register_slots() {
    rlimit files{};
    check_libc(getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
    const auto slots = static_cast<unsigned>(std::min(files.rlim_cur, max_connections));
    check_uring(io_uring_register_files_sparse(&ring_, slots), "register descriptors");
  }

  // Nobody reads a request, so every entry names the same memory: it stays in the cache, and since the entries never
  // change, moving the tail is all it takes to give one back. For an echo they take turns among more buffers than
  // there are receives in one batch, whose sends all finish before the next.
  void register_buffers() {
    io_uring_buf_reg registration{};
    registration.ring_addr = reinterpret_cast<std::uintptr_t>(buffer_ring());
    registration.ring_entries = buffer_count;
    registration.bgid = buffer_group;
    check_uring(io_uring_register_buf_ring(&ring_, &registration, 0), "register buffers");

    for (std::uint16_t index = 0; index < buffer_count; ++index) {
      io_uring_buf& entry = buffer_entries_[index];
      entry.bid = static_cast<std::uint16_t>(response_.empty() ? index % echo_buffer_count : 0);
      entry.addr = reinterpret_cast<std::uintptr_t>(buffers_[entry.bid].data());
      entry.len = buffer_size;
    }
    io_uring_buf_ring_advance(buffer_ring(), buffer_count);
  }

  io_uring_buf_ring* buffer_ring() { return reinterpret_cast<io_uring_buf_ring*>(buffer_entries_.data()); }

  void dispatch(const io_uring_cqe& completion) {
    const auto tag = std::bit_cast<Tag>(completion.user_data);
    switch (tag.operation) {
      case Operation::accept: on_accept(completion); break;
      case Operation::receive: on_receive(tag.slot, completion); break;
      case Operation::send:  // Only failures complete, and the connection's receive meets the same end.
      case Operation::close: break;
    }
  }

  void on_accept(const io_uring_cqe& completion) {
    // A floor that turned clients away would be measured on a lighter load than the rest.
    check_uring(completion.res, "accept");
    arm_receive(completion.res);
    if ((completion.flags & IORING_CQE_F_MORE) == 0) {
      arm_accept();
    }
  }

  void on_receive(int slot, const io_uring_cqe& completion) {
    if ((completion.flags & IORING_CQE_F_BUFFER) != 0) {
      io_uring_buf_ring_advance(buffer_ring(), 1);
    }
    if (completion.res > 0) {
      const char* received = buffers_[completion.flags >> IORING_CQE_BUFFER_SHIFT].data();
      respond(slot, response_.empty() ? std::string_view(received, received + completion.res) : response_);
    }
    if ((completion.flags & IORING_CQE_F_MORE) != 0) {
      return;
    }
    // A multishot receive also stops when buffers or completion slots run out, with the connection still good.
    if (completion.res > 0 || completion.res == -ENOBUFS) {
      arm_receive(slot);
    } else {
      close_slot(slot);
    }
  }

  void arm_accept() {
    io_uring_sqe* request = next_request({Operation::accept, 0});
    io_uring_prep_multishot_accept_direct(request, listener_, nullptr, nullptr, 0);
  }

  void arm_receive(int slot) {
    io_uring_sqe* request = next_request({Operation::receive, slot});
    io_uring_prep_recv_multishot(request, slot, nullptr, 0, 0);
    io_uring_sqe_set_flags(request, IOSQE_FIXED_FILE | IOSQE_BUFFER_SELECT);
    request->buf_group = buffer_group;
  }

  void respond(int slot, std::string_view bytes) {
    io_uring_sqe* request = next_request({Operation::send, slot});
    io_uring_prep_send(request, slot, bytes.data(), bytes.size(), MSG_WAITALL | MSG_NOSIGNAL);
    io_uring_sqe_set_flags(request, IOSQE_FIXED_FILE | IOSQE_CQE_SKIP_SUCCESS);
  }

  void close_slot(int slot) {
    io_uring_sqe* request = next_request({Operation::close, slot});
    io_uring_prep_close_direct(request, static_cast<unsigned>(slot));
    io_uring_sqe_set_flags(request, IOSQE_CQE_SKIP_SUCCESS);
  }

  io_uring_sqe* next_request(Tag tag) {
    io_uring_sqe* request = io_uring_get_sqe(&ring_);
    while (request == nullptr) {
      check_uring(io_uring_submit(&ring_), "io_uring_enter");
      request = io_uring_get_sqe(&ring_);
    }
    io_uring_sqe_set_data64(request, std::bit_cast<std::uint64_t>(tag));
    return request;
  }

  alignas(page_size) std::array<io_uring_buf, buffer_count> buffer_entries_{};
  std::array<std::array<char, buffer_size>, echo_buffer_count> buffers_{};
  io_uring ring_{};
  std::string response_;
  int listener_;
};

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3) {
      throw std::invalid_argument("usage: dunlin-floor PORT plaintext|json|echo");
    }
    Floor server(listen_on_loopback(parse_port(argv[1])), make_response(argv[2]));
    server.run();
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "dunlin-floor: %s\n", error.what()));
    return EXIT_FAILURE;
  }
}

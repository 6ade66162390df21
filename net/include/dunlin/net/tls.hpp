// TLS 1.2 and 1.3, on OpenSSL. A handshake turns a Conn into another Conn.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/file.hpp>
#include <dunlin/net/conn.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::net::detail {
struct TlsClientState;
struct TlsServerState;

/// In place. If it fails, `conn` is still open and plain. `protocols` are for a server whose options name none.
Result<> accept_tls(const Context& ctx, TlsServerState& server, net::Conn& conn, const Context& drain = {},
                    std::span<const std::string> protocols = {});
}  // namespace dunlin::net::detail

namespace dunlin::net {

/// Both are PEM files, and may be the same one.
struct Certificate {
  /// The certificate, and then any intermediates.
  file::Path cert_file = {};
  /// It may not have a passphrase.
  file::Path key_file = {};
};

enum class TlsVersion : std::uint8_t { v1_2, v1_3 };

struct TlsServerOptions {
  /// A client gets the one that is valid for the name that it asks for (SNI), or else the first.
  std::vector<Certificate> certificates = {};
  /// For ALPN, the most preferred first. A client that offers only others is refused. `http::serve` supplies its own.
  std::vector<std::string> protocols = {};
  /// If set, clients must show a certificate that one of the authorities in this PEM file has issued.
  file::Path client_ca_file = {};
  /// Also admits clients that show none.
  bool client_certificate_optional = false;
  Duration handshake_timeout = 10s;
  TlsVersion min_version = TlsVersion::v1_2;
};

/// A server's certificates. It is a handle: copies share them, and any goroutine may use it. Its calls park.
/// Give it to `net::serve` or `http::serve` as the option `tls`.
class TlsServer {
 public:
  /// Reads the files. An error names the file and what is wrong with it.
  [[nodiscard]] static Result<TlsServer> load(const Context& ctx, TlsServerOptions options);

  /// Reads them again, for the handshakes that follow. Connections are not disturbed, and a failure changes nothing.
  [[nodiscard]] Result<> reload(const Context& ctx) const;

  /// Does the server's side of a handshake.
  [[nodiscard]] Result<Conn> accept(const Context& ctx, Conn conn) const;

  [[nodiscard]] const TlsServerOptions& options() const noexcept;

 private:
  friend struct detail::ConnAccess;
  explicit TlsServer(std::shared_ptr<detail::TlsServerState> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::TlsServerState> state_;
};

struct TlsClientOptions {
  /// A PEM file of the authorities to trust, in place of the system's.
  file::Path ca_file = {};
  /// For servers that ask for one.
  Certificate certificate = {};
  /// For ALPN.
  std::vector<std::string> protocols = {};
  /// The name to ask for and to verify, in place of the host that is dialled.
  std::string server_name = {};
  /// Accepts any certificate, so that whoever is on the path can read and change everything.
  bool insecure_skip_verify = false;
  Duration handshake_timeout = 10s;
  TlsVersion min_version = TlsVersion::v1_2;
};

/// Verifies a server's chain, and that the host is among its certificate's alternative names. It resumes sessions.
/// It is a handle like TlsServer.
/// A handshake that is refused, by either side, fails with `std::errc::protocol_error` and says why.
class TlsClient {
 public:
  /// With the default options. All such clients share one copy of the system's authorities, which is read at the
  /// process's first handshake. `load` reads them anew.
  TlsClient();
  TlsClient(const TlsClient& other) noexcept;
  TlsClient& operator=(const TlsClient& other) noexcept;
  ~TlsClient();

  [[nodiscard]] static Result<TlsClient> load(const Context& ctx, TlsClientOptions options);

  /// `net::dial`, and then a handshake with the address's host.
  [[nodiscard]] Result<Conn> dial(const Context& ctx, std::string_view address) const;

  /// Does the client's side of a handshake with `host`, which is a name or an IP address.
  [[nodiscard]] Result<Conn> connect(const Context& ctx, Conn conn, std::string_view host) const;

 private:
  std::shared_ptr<detail::TlsClientState> state_;
};

}  // namespace dunlin::net

#include "support/certificates.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <random>

namespace test {
namespace {

std::shared_ptr<EVP_PKEY> new_key(Authority::Keys kind) {
  return {kind == Authority::Keys::ecdsa ? EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")
                                         : EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"),
          EVP_PKEY_free};
}

/// It is its own issuer until it is given another, and is not signed.
std::shared_ptr<X509> draft(const std::string& subject, EVP_PKEY* key, std::chrono::seconds life, int extension,
                            const std::string& value) {
  std::shared_ptr<X509> made(X509_new(), X509_free);
  X509_set_version(made.get(), X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(made.get()), std::uint64_t{1} << 32 | std::random_device()());
  X509_gmtime_adj(X509_getm_notBefore(made.get()), -86'400);
  X509_gmtime_adj(X509_getm_notAfter(made.get()), life.count());
  X509_NAME* const name = X509_get_subject_name(made.get());
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_UTF8, reinterpret_cast<const unsigned char*>(subject.c_str()), -1, -1,
                             0);
  X509_set_issuer_name(made.get(), name);
  X509_set_pubkey(made.get(), key);
  X509_EXTENSION* const added = X509V3_EXT_conf_nid(nullptr, nullptr, extension, value.c_str());
  X509_add_ext(made.get(), added, -1);
  X509_EXTENSION_free(added);
  return made;
}

std::shared_ptr<BIO> create_file(const file::Path& path) {
  return {BIO_new_file(path.c_str(), "w"), BIO_free};
}

}  // namespace

Authority::Authority(Keys kind)
    : kind_(kind),
      key_(new_key(kind)),
      root_(draft("authority", key_.get(), 24h, NID_basic_constraints, "critical,CA:TRUE")) {
  X509_sign(root_.get(), key_.get(), kind_ == Keys::ecdsa ? EVP_sha256() : nullptr);
  PEM_write_bio_X509(create_file(file()).get(), root_.get());
}

net::Certificate Authority::issue(const std::string& subject, const std::string& names,
                                  std::chrono::seconds life) const {
  const std::shared_ptr<EVP_PKEY> key = new_key(kind_);
  const std::shared_ptr<X509> leaf = draft(subject, key.get(), life, NID_subject_alt_name, names);
  X509_set_issuer_name(leaf.get(), X509_get_subject_name(root_.get()));
  X509_sign(leaf.get(), key_.get(), kind_ == Keys::ecdsa ? EVP_sha256() : nullptr);
  net::Certificate files = {folder_ / (subject + ".crt"), folder_ / (subject + ".key")};
  PEM_write_bio_X509(create_file(files.cert_file).get(), leaf.get());
  PEM_write_bio_PrivateKey(create_file(files.key_file).get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  return files;
}

net::TlsServer Authority::server(const Context& ctx, net::TlsServerOptions options) const {
  if (options.certificates.empty()) options.certificates = {issue()};
  return must(net::TlsServer::load(ctx, std::move(options)));
}

net::TlsClient Authority::client(const Context& ctx, net::TlsClientOptions options) const {
  options.ca_file = file();
  return must(net::TlsClient::load(ctx, std::move(options)));
}

}  // namespace test

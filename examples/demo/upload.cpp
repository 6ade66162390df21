#include <dunlin/http/json.hpp>

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <memory>
#include <vector>

#include "routes.hpp"

namespace demo {

using namespace dunlin;

namespace {

class Sha256 {
 public:
  Sha256() {
    if (!state_ || EVP_DigestInit(state_.get(), EVP_sha256()) != 1) throw std::runtime_error("OpenSSL has no SHA-256");
  }

  void add(std::span<const char> bytes) { EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size()); }

  std::string finish() {
    std::array<unsigned char, 32> digest{};
    EVP_DigestFinal(state_.get(), digest.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(digest, ""));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

Result<http::Response> upload(http::Request& req) {
  const Context ctx = req.context();
  http::Multipart parts = DUNLIN_TRY(http::read_multipart(req));
  std::vector<char> buffer(std::size_t{32} << 10);
  boost::json::array summary;
  while (const std::optional<http::Part> part = DUNLIN_TRY(parts.next(ctx))) {
    Sha256 digest;
    std::uint64_t size = 0;
    Result<std::size_t> count;
    while ((count = parts.read(ctx, buffer))) {
      digest.add({buffer.data(), *count});
      size += *count;
    }
    if (count.error() != Errc::eof) return fail(count.error());
    summary.push_back(
        {{"name", part->name}, {"filename", part->filename}, {"size", size}, {"sha256", digest.finish()}});
  }
  return http::json(summary);
}

}  // namespace demo

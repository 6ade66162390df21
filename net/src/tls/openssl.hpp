// Owners for OpenSSL's objects, and its errors as Errors.
//
// Its error queue is per thread. So a call is made between `ERR_clear_error` and `take_openssl_error`, with no park.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/net_namespace.hpp>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <memory>

namespace dunlin::net::detail {

struct OpensslFree {
  void operator()(BIO* bio) const noexcept { BIO_free(bio); }
  void operator()(EVP_PKEY* key) const noexcept { EVP_PKEY_free(key); }
  void operator()(SSL* ssl) const noexcept { SSL_free(ssl); }
  void operator()(SSL_CTX* context) const noexcept { SSL_CTX_free(context); }
  void operator()(SSL_SESSION* session) const noexcept { SSL_SESSION_free(session); }
  void operator()(X509* certificate) const noexcept { X509_free(certificate); }
  void operator()(STACK_OF(X509) * chain) const noexcept { sk_X509_pop_free(chain, X509_free); }
};

template <class T>
using Openssl = std::unique_ptr<T, OpensslFree>;

/// For what fails only for lack of memory.
template <class T>
Openssl<T> own(T* made) {
  if (made == nullptr) throw std::bad_alloc();
  return Openssl<T>(made);
}

/// The first cause in this thread's queue, which it empties.
inline Error take_openssl_error() {
  const unsigned long first = ERR_peek_error();
  ERR_clear_error();
  if (ERR_GET_LIB(first) == ERR_LIB_SSL && ERR_GET_REASON(first) == SSL_R_HTTP_REQUEST) {
    return {std::errc::wrong_protocol_type, "the client sent plain HTTP"};
  }
  const char* reason = ERR_reason_error_string(first);
  return {std::errc::protocol_error, reason != nullptr ? reason : "an error in OpenSSL"};
}

}  // namespace dunlin::net::detail

#include "mysql/client/certificate.h"

#include <mysql.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include "core/error.h"

// This header counts on these two, and on mysql.h before it.
using uchar = unsigned char;  // NOLINT(readability-identifier-naming)
#define HAVE_TLS
#include <ma_pvio.h>

namespace weeklyd::mysql {
namespace {

/// By its number, since a program that was built with 3.3 may come to run with a later library.
constexpr int kVerificationCallback = MARIADB_OPT_SERVER_PLUGINS + 2;
#if MARIADB_PACKAGE_VERSION_ID >= 30402
static_assert(kVerificationCallback == MARIADB_OPT_TLS_VERIFICATION_CALLBACK);
#endif

constexpr const char* kSelf = "certificate check";

std::string fault_of(const MARIADB_TLS& tls, const config::Address& address) {
  const char* library = "";
  mariadb_get_infov(tls.pvio->mysql, MARIADB_TLS_LIBRARY, &library);
  if (!std::string_view(library).starts_with("OpenSSL"))
    return "certificates can be checked only with a Connector/C that uses OpenSSL";
  const auto* session = static_cast<const SSL*>(tls.ssl);
  X509* certificate = SSL_get0_peer_certificate(session);
  if (certificate == nullptr) return "certificate verify failed";
  long result = SSL_get_verify_result(session);
  if (result == X509_V_OK && address.tls == config::Tls::Verify &&
      X509_check_host(certificate, address.host.data(), address.host.size(), 0, nullptr) != 1 &&
      X509_check_ip_asc(certificate, address.host.c_str(), 0) != 1)
    result = X509_V_ERR_HOSTNAME_MISMATCH;
  return result == X509_V_OK ? "" : X509_verify_cert_error_string(result);
}

}  // namespace

CertificateCheck::CertificateCheck(MYSQL* mysql, const config::Address& address)
    : address_(address) {
  if (address.tls < config::Tls::VerifyCa || mysql_get_client_version() < 3'04'00) return;
  mysql_optionsv(mysql, MARIADB_OPT_USERDATA, kSelf, this);
  const int refused =
      mysql_optionsv(mysql, static_cast<mysql_option>(kVerificationCallback), &verify);
  invariant(refused == 0, "the client library lets weeklyd check certificates");
}

int CertificateCheck::verify(void* tls, unsigned /*flags*/) {
  const auto& session = *static_cast<MARIADB_TLS*>(tls);
  MYSQL* mysql = session.pvio->mysql;
  CertificateCheck* self = nullptr;
  mysql_get_optionv(mysql, MARIADB_OPT_USERDATA, const_cast<char*>(kSelf), &self);
  self->refusal_ = fault_of(session, self->address_);
  if (self->refusal_.empty()) return 0;
  // The library would overrule some refusals, and log in.
  shutdown(mysql_get_socket(mysql), SHUT_RDWR);
  return 1;
}

}  // namespace weeklyd::mysql

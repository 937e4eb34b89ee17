#include "mysql/client/certificate.h"

#include <mysql.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include "core/error.h"

namespace weeklyd::mysql {
namespace {

/// By its number, since a program that was built with 3.3 may come to run with a later library.
constexpr int kVerificationCallback = MARIADB_OPT_SERVER_PLUGINS + 2;
#if MARIADB_PACKAGE_VERSION_ID >= 30402
static_assert(kVerificationCallback == MARIADB_OPT_TLS_VERIFICATION_CALLBACK);
#endif

/// The start of the library's MARIADB_TLS, whose header cannot be compiled outside its source.
struct TlsSession {
  void* data;
  void* channel;
  const SSL* ssl;
};

/// The callback is given nothing of ours.
CertificateCheck*& current() {
  thread_local CertificateCheck* check = nullptr;  // NOLINT(*-avoid-non-const-global-variables)
  return check;
}

std::string fault_of(const SSL* session, const config::Address& address) {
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
    : mysql_(mysql), address_(address) {
  if (address.tls < config::Tls::VerifyCa || mysql_get_client_version() < 3'04'00) return;
  const char* library = "";
  mariadb_get_infov(mysql, MARIADB_TLS_LIBRARY, static_cast<void*>(&library));
  if (!std::string_view(library).starts_with("OpenSSL") ||
      mysql_optionsv(mysql, static_cast<mysql_option>(kVerificationCallback), &verify) != 0)
    throw needs_person("to check a certificate, weeklyd needs a Connector/C that uses OpenSSL");
  current() = this;
}

CertificateCheck::~CertificateCheck() { current() = nullptr; }

int CertificateCheck::verify(void* tls, unsigned /*flags*/) {
  CertificateCheck& self = *current();
  self.refusal_ = fault_of(static_cast<const TlsSession*>(tls)->ssl, self.address_);
  if (self.refusal_.empty()) return 0;
  // The library would overrule some refusals, and log in.
  shutdown(mysql_get_socket(self.mysql_), SHUT_RDWR);
  return 1;
}

}  // namespace weeklyd::mysql

#pragma once

#include <boost/core/noncopyable.hpp>
#include <string>

#include "config/config.h"

struct st_mysql;

namespace weeklyd::mysql {

/// Has a connection check its server's certificate as `address` asks, before any login is sent.
///
/// Connector/C 3.3 does that by itself. Later ones check nothing unless they are to verify the
/// name, skip the name on loopback, and let a password vouch for an unknown certificate; there this
/// takes over. Borrows `address`, and must last until this thread has made the connection.
class CertificateCheck : boost::noncopyable {
 public:
  CertificateCheck(st_mysql* mysql, const config::Address& address);

  ~CertificateCheck();

  /// Why the certificate was refused here; empty if it was not.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }

 private:
  static int verify(void* tls, unsigned flags);

  st_mysql* mysql_;
  const config::Address& address_;
  std::string refusal_;
};

}  // namespace weeklyd::mysql

// The modes of TLS, client certificates, and what `check` advises when they fail.

#include <sys/socket.h>

#include <future>

#include "support/site.h"

namespace weeklyd::test {
namespace {

class Tls : public EachDestination {
 protected:
  void SetUp() override {
    EachDestination::SetUp();
    if (IsSkipped()) return;
    shipped_tables();
    post(queue(), 1, 1);
  }

  /// What `check` says with these `keys` for the destination.
  std::string check_with(const std::string& keys) {
    destination_keys = keys;
    return command({"check"}).output;
  }
  static std::string file(const TempDir& folder, const char* name = "ca.pem") {
    return folder / name;
  }

  TempDir server_keys;
  TempDir other_keys;
};
FOR_EACH_DESTINATION(Tls);

TEST_P(Tls, EachModeChecksWhatItSays) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kTlsTooOld;
  weekly.restart(make_certificate(server_keys, "DNS:elsewhere.example"));
  make_certificate(other_keys, "IP:127.0.0.1");
  const auto works = HasSubstr(", over TLS");
  EXPECT_THAT(check_with("tls: encrypt"), works);
  EXPECT_THAT(check_with("tls: verify_ca, tls_ca: " + file(server_keys)), works);
  EXPECT_THAT(check_with("tls: verify_ca, tls_ca: " + file(other_keys)), HasSubstr("name the CA"));
  EXPECT_THAT(check_with("tls: verify"), HasSubstr("name the CA"));
  EXPECT_THAT(check_with("tls_ca: " + file(server_keys)), HasSubstr("is for another name"));
  start();
  EXPECT_TRUE(holds(1, "error 2026"));
  reload(replaced(yaml(), "tls_ca:", "tls: verify_ca, tls_ca:"));
  EXPECT_TRUE(has_all(1));
}

TEST_P(Tls, NoModeSendsAnythingToAServerThatOffersNone) {
  weekly.restart({"--loose-ssl=0", "--loose-tls-version="});
  make_certificate(other_keys, "IP:127.0.0.1");
  Proxy& proxy = intercept_destination();
  proxy.record();
  for (const std::string& keys : {std::string("tls: verify"), std::string("tls: encrypt"),
                                  "tls: verify_ca, tls_ca: " + file(other_keys)})
    EXPECT_THAT(check_with(keys), HasSubstr("give the server a certificate")) << keys;
  EXPECT_GE(proxy.connections(), 3);
  EXPECT_THAT(replaced(proxy.requests(), "\n", ""), IsEmpty());
  weekly.kill();
  destination_proxy.reset();
  EXPECT_THAT(check_with("tls: encrypt"), HasSubstr("error 2002"));
}

TEST_P(Tls, AClientCertificateLogsIn) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kTlsTooOld;
  make_certificate(other_keys, "DNS:client.example");
  Lines options = make_certificate(server_keys, "IP:127.0.0.1");
  options.push_back("--ssl-ca=" + file(other_keys));
  destination()("ALTER USER weeklyd REQUIRE X509");
  weekly.restart(options);
  const std::string ca = "tls_ca: " + file(server_keys);
  const auto with = [&](const TempDir& cert, const TempDir& key) {
    return fmt::format("{}, tls_cert: {}, tls_key: {}", ca, file(cert), file(key, "key.pem"));
  };
  EXPECT_THAT(check_with(ca), HasSubstr("error 1045"));
  EXPECT_THAT(check_with(with(other_keys, server_keys)), HasSubstr("must be the key of"));
  EXPECT_THAT(check_with(with(server_keys, server_keys)), HasSubstr("refuses the client's"));
  destination_keys = with(other_keys, other_keys);
  start();
  EXPECT_TRUE(has_all(1));
}

TEST(Greeting, AProgressReportBeforeItHidesNoLackOfTls) {
  const Server plain(Server::kMariaDb, {"--ssl=0"});
  std::string greeting(1024, '\0');
  greeting.resize(read(connect_to(plain.port()).get(), greeting.data(), greeting.size()));
  greeting[3] = 1;
  const std::string both = std::string("\x0a\0\0\0\xff\xff\xff\1\1\1\0\0\0\0", 14) + greeting;
  const Port port;
  const Descriptor listener = listen_on(port.number());
  auto heard = std::async(std::launch::async, [&] {
    const Descriptor client(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    send(client.get(), both.data(), both.size(), MSG_NOSIGNAL);
    char first = 0;
    return read(client.get(), &first, 1);
  });
  const ConfigFile config(
      "servers:\n" + server_yaml("ids", {.port = port.number(), .database = "d"}, "tls: encrypt") +
      "idgen: {server: ids}");
  EXPECT_THAT(config.run({"check"}).output, HasSubstr("TLS is required"));
  EXPECT_LE(heard.get(), 0);
}

}  // namespace
}  // namespace weeklyd::test

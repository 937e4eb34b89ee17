#include "config/node.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "config/load.h"
#include "core/system.h"
#include "core/text.h"

namespace weeklyd::config {
namespace {

namespace fs = std::filesystem;

bool is_plain_name(std::string_view name, std::string_view punctuation) {
  return !name.empty() && std::ranges::all_of(name, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.contains(c);
  });
}

std::optional<std::uint32_t> ipv4(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) != 1) return std::nullopt;
  return ntohl(address.s_addr);
}

bool is_this_machine(const std::string& host) {
  return same_name(host, "localhost") || host == "::1" ||
         ipv4(host).value_or(0) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/// "host", "host:port", an IPv6 address, or "[IPv6 address]:port".
Address read_address(const Node& node, std::uint16_t default_port) {
  Address address{.host = node.text(), .port = default_port};
  std::string& host = address.host;
  const std::size_t colon = host.rfind(':');
  if (colon != std::string::npos && colon > 0 &&
      (host.find(':') == colon || host[colon - 1] == ']')) {
    address.port = parse_number<std::uint16_t>(host.substr(colon + 1)).value_or(0);
    host.resize(colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!is_plain_name(host, "-_.:%") || host.starts_with(':') != host.starts_with("::")) {
    node.fail("must be a host or host:port; several go in a list, as in [db1, db2]");
  }
  if (address.port == 0) node.fail("needs a port from 1 to 65535 after a colon");
  return address;
}

std::vector<Address> read_addresses(const Node& server, const fs::path& folder) {
  if (const auto socket = server.find("socket")) {
    for (const char* key : {"host", "port", "tls_ca"}) {
      if (const auto other = server.find(key)) other->fail("cannot be used with 'socket'");
    }
    if (const auto tls = server.find("tls"); tls && !tls->is("off")) {
      tls->fail("cannot be used with 'socket'");
    }
    return {{.socket = folder / socket->text()}};
  }
  if (!server.find("host")) server.fail("needs 'host' or 'socket'");

  const auto port = server.find("port");
  const auto default_port =
      port ? static_cast<std::uint16_t>(port->integer(1, 65535)) : Address().port;
  const auto tls = server.find("tls");
  for (const char* yes : {"true", "on", "yes", "required"}) {
    if (tls && tls->is(yes)) tls->fail("write 'verify' to turn TLS on");
  }
  const auto ca = server.find("tls_ca");
  if (ca && tls && tls->is("off")) ca->fail("cannot be used with 'tls: off'");

  std::vector<Address> addresses;
  for (const Node& item : server.get("host").items()) {
    Address address = read_address(item, default_port);
    address.verify_tls =
        tls ? tls->one_of({"verify", "off"}) == "verify" : ca || !is_this_machine(address.host);
    if (std::ranges::contains(addresses, address)) item.fail(address.label() + " is repeated");
    addresses.push_back(std::move(address));
  }
  return addresses;
}

std::string read_named_file(const Node& node, const fs::path& file) {
  try {
    return read_file(file);
  } catch (const Error& error) {
    node.fail(error.what());
  }
}

std::string read_password_file(const Node& node, const fs::path& folder) {
  const fs::path credentials = environment("CREDENTIALS_DIRECTORY");
  std::error_code unreadable;
  const bool is_credential = !credentials.empty() && exists(credentials / node.text(), unreadable);
  const fs::path file = (is_credential ? credentials : folder) / node.text();

  std::string password = read_named_file(node, file);
  constexpr std::string_view kByteOrderMark = "\ufeff";
  if (password.starts_with(kByteOrderMark)) password.erase(0, kByteOrderMark.size());
  password.erase(password.find_last_not_of("\r\n") + 1);
  if (password.empty()) node.fail(fmt::format("{} is empty", file.string()));
  if (password.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
    node.fail(fmt::format("{} must hold one line of UTF-8 text", file.string()));
  }
  return password;
}

}  // namespace

std::string read_name(const Node& node) {
  if (!is_plain_name(node.key(), "-_.") || node.key().size() > 64 || node.key().starts_with('-')) {
    node.fail("a name is up to 64 ASCII letters, digits, '_', '.' and '-'");
  }
  return node.key();
}

Server read_server(const Node& node, const fs::path& folder, bool with_secrets) {
  node.allow_only({"host", "port", "socket", "user", "password", "password_file", "database", "tls",
                   "tls_ca", "timeout"});
  Server server;
  server.name = read_name(node);
  server.addresses = read_addresses(node, folder);
  server.user = node.get("user").text();
  server.database = node.get("database").text();
  if (const auto password = node.find("password")) server.password = password->secret();
  if (const auto file = node.find("password_file")) {
    if (node.find("password")) file->fail("cannot be used with 'password'");
    if (with_secrets) server.password = read_password_file(*file, folder);
  }
  if (const auto ca = node.find("tls_ca")) {
    server.tls_ca = folder / ca->text();
    if (with_secrets) read_named_file(*ca, server.tls_ca);
  }
  if (const auto timeout = node.find("timeout")) {
    server.timeout = std::chrono::ceil<std::chrono::seconds>(timeout->duration(1s, 1h));
  }
  return server;
}

const Server& named_server(const Node& node, const std::vector<Server>& servers) {
  std::vector<std::string> names;
  for (const Server& server : servers) names.push_back(server.name);
  return *std::ranges::find(servers, node.one_of(names), &Server::name);
}

Address read_listen_address(const Node& node) {
  constexpr std::string_view kForm = "must be an IPv4 address and a port, as in 127.0.0.1:9417";
  if (node.text().find(':', 1) == std::string::npos) node.fail(kForm);
  Address address = read_address(node, 0);
  if (address.host == "localhost") address.host = "127.0.0.1";
  if (!ipv4(address.host)) node.fail(kForm);
  return address;
}

}  // namespace weeklyd::config

#include "config/node.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "config/load.h"
#include "config/option_file.h"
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
Address parse_address(const Node& node, const std::string& text, std::uint16_t default_port) {
  Address address{.host = text, .port = default_port};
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

/// A credential's name cannot have all that a path can.
NamedFile file_named(std::string name, const fs::path& folder) {
  const fs::path path = folder / name;
  if (name.find_first_of("/:") != std::string::npos)
    std::ranges::replace_if(name, [](char c) { return !is_plain_name({&c, 1}, "-_."); }, '_');
  return {path, std::move(name)};
}

std::string read_named_file(const Node& node, const fs::path& file) {
  constexpr std::string_view kByteOrderMark = "\ufeff";
  try {
    const std::string text = read_file(file);
    return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  } catch (const Error& error) {
    node.fail(error.what());
  }
}

/// One entry under `servers`. Its own keys come before those of its option file.
class ServerReader {
 public:
  ServerReader(const Node& node, fs::path folder, bool with_secrets)
      : node_(node), folder_(std::move(folder)), with_secrets_(with_secrets) {
    if (option_file_ && with_secrets_) read_options();
  }

  [[nodiscard]] Server read() {
    Server server{.name = read_name(node_),
                  .user = required("user"),
                  .password = password(),
                  .database = required("database"),
                  .tls_ca = tls_file("tls_ca", "ssl-ca"),
                  .tls_cert = tls_file("tls_cert", "ssl-cert"),
                  .tls_key = tls_file("tls_key", "ssl-key")};
    if (server.tls_cert.empty() != server.tls_key.empty() && !options_unread())
      node_.fail("a client certificate needs both 'tls_cert' and 'tls_key'");
    server.addresses = addresses(server);
    server.files = files_;
    if (const auto variable = node_.find("password_env"))
      server.password_variable = variable->text();
    if (const auto timeout = node_.find("timeout"))
      server.timeout = std::chrono::ceil<std::chrono::seconds>(timeout->duration(1s, 1h));
    return server;
  }

 private:
  /// Where to read the file that is called `name` in `folder`.
  fs::path locate(const std::string& name, const fs::path& folder) {
    const NamedFile file = file_named(name, folder);
    if (with_secrets_) files_.push_back(file);
    const fs::path credentials = environment("CREDENTIALS_DIRECTORY");
    std::error_code unreadable;
    const bool given = !credentials.empty() && exists(credentials / file.credential, unreadable);
    return given ? credentials / file.credential : fs::path(file.path);
  }

  void read_options() {
    const fs::path file = locate(option_file_->text(), folder_);
    options_folder_ = (folder_ / option_file_->text()).parent_path();
    try {
      options_ = parse_option_file(read_named_file(*option_file_, file));
    } catch (const std::invalid_argument& error) {
      option_file_->fail(fmt::format("{}: {}", file.string(), error.what()));
    }
  }

  /// Then what the entry lacks may be in there.
  [[nodiscard]] bool options_unread() const { return option_file_ && !with_secrets_; }

  [[nodiscard]] std::string option(const std::string& name) const {
    const auto found = options_.find(name);
    return found == options_.end() ? "" : found->second;
  }

  [[noreturn]] void lacks(std::string_view keys) const {
    option_file_->fail(fmt::format(
        "neither this entry nor the file's [client] group has {}; '!include' is not followed",
        keys));
  }

  [[nodiscard]] std::string required(const std::string& key) const {
    if (!option_file_ || node_.find(key)) return node_.get(key).text();
    if (option(key).empty() && with_secrets_) lacks('\'' + key + '\'');
    return option(key);
  }

  [[nodiscard]] std::string password() {
    const auto text = node_.find("password");
    const auto file = node_.find("password_file");
    const auto variable = node_.find("password_env");
    if (text && file) file->fail("cannot be used with 'password'");
    if (variable && (text || file))
      variable->fail("cannot be used with 'password' or 'password_file'");
    if (text) return text->secret();
    // The value is not repeated, since it may be the password itself.
    if (variable && !is_plain_name(variable->secret(), "_"))
      variable->fail("must be the name of an environment variable, with no '$'");
    if (!with_secrets_ || (!file && !variable)) return option("password");

    const Node& source = file ? *file : *variable;
    const std::string what = file ? locate(file->text(), folder_).string() : "the variable";
    std::string password =
        file ? read_named_file(*file, what) : environment(variable->text().c_str());
    password.erase(password.find_last_not_of("\r\n") + 1);
    if (password.empty())
      source.fail(what + (file ? " is empty"
                               : " is not set here, or is empty; export it in this shell too"));
    if (password.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos)
      source.fail(what + " must hold one line of UTF-8 text");
    return password;
  }

  [[nodiscard]] std::string tls_file(std::string_view key, const std::string& option_name) {
    const auto own = node_.find(key);
    const auto tls = node_.find("tls");
    if (own && tls && tls->is_off()) own->fail("cannot be used with 'tls: off'");
    if (own && !socket().empty()) own->fail("cannot be used with 'socket'");
    if (!own && (option(option_name).empty() || !socket().empty() || (tls && tls->is_off())))
      return "";
    const fs::path file =
        own ? locate(own->text(), folder_) : locate(options_folder_ / option(option_name), {});
    if (with_secrets_) read_named_file(own ? *own : *option_file_, file);
    return file;
  }

  /// As for MySQL's own client, an option file's socket counts unless a host other than localhost
  /// does.
  [[nodiscard]] std::string socket() const {
    if (const auto own = node_.find("socket")) return folder_ / own->text();
    const std::string host = option("host");
    const bool local = !node_.find("host") && (host.empty() || host == "localhost");
    return local && !option("socket").empty() ? (options_folder_ / option("socket")).string() : "";
  }

  [[nodiscard]] std::uint16_t port() const {
    if (const auto own = node_.find("port"))
      return static_cast<std::uint16_t>(own->integer(1, 65535));
    if (option("port").empty()) return Address().port;
    const auto number = parse_number<std::uint16_t>(option("port")).value_or(0);
    if (number == 0) option_file_->fail("its port is not a whole number from 1 to 65535");
    return number;
  }

  /// Empty if it depends on the host.
  [[nodiscard]] std::optional<Tls> tls_mode(const Server& server) const {
    const auto tls = node_.find("tls");
    if (!tls)
      return server.tls_ca.empty() && server.tls_cert.empty() ? std::nullopt
                                                              : std::optional(Tls::Verify);
    if (tls->is_off()) return Tls::Off;
    for (const char* yes : {"true", "on", "yes", "required"}) {
      if (tls->is(yes))
        tls->fail("write 'verify' to turn TLS on, or the weaker 'verify_ca' or 'encrypt'");
    }
    const std::string mode = tls->one_of({"verify", "verify_ca", "encrypt", "off"});
    if (mode == "verify_ca" && server.tls_ca.empty() && !options_unread())
      tls->fail("needs 'tls_ca', since anybody can get a certificate from one of the system's CAs");
    if (const auto ca = node_.find("tls_ca"); ca && mode == "encrypt")
      ca->fail("cannot be used with 'tls: encrypt', which checks no certificate");
    return mode == "verify" ? Tls::Verify : mode == "verify_ca" ? Tls::VerifyCa : Tls::Encrypt;
  }

  [[nodiscard]] std::vector<Address> addresses(const Server& server) const {
    if (const std::string path = socket(); !path.empty()) {
      for (const char* key : {"host", "port", "tls"}) {
        const auto other = node_.find(key);
        if (other && !other->is_off()) other->fail("cannot be used with 'socket'");
      }
      return {{.socket = path}};
    }
    const auto mode = tls_mode(server);
    const auto hosts = node_.find("host");
    if (!hosts && !option_file_) node_.fail("needs 'host' or 'socket'");
    // This only has to tell the server from the others.
    if (!hosts && options_unread()) return {{.socket = "server " + server.name}};
    if (!hosts && option("host").empty()) lacks("'host' or 'socket'");

    std::vector<Address> addresses;
    for (const Node& item : hosts ? hosts->items() : std::vector{*option_file_}) {
      Address address = parse_address(item, hosts ? item.text() : option("host"), port());
      address.tls = mode.value_or(is_this_machine(address.host) ? Tls::Off : Tls::Verify);
      if (std::ranges::contains(addresses, address)) item.fail(address.label() + " is repeated");
      addresses.push_back(std::move(address));
    }
    return addresses;
  }

  const Node& node_;
  const std::optional<Node> option_file_ = node_.find("option_file");
  fs::path folder_;
  bool with_secrets_;
  fs::path options_folder_;
  std::map<std::string, std::string> options_;
  std::vector<NamedFile> files_;
};

}  // namespace

std::string read_name(const Node& node) {
  if (!is_plain_name(node.key(), "-_.") || node.key().size() > 64 || node.key().starts_with('-')) {
    node.fail("a name is up to 64 ASCII letters, digits, '_', '.' and '-'");
  }
  return node.key();
}

Server read_server(const Node& node, const fs::path& folder, bool with_secrets) {
  node.allow_only({"host", "port", "socket", "user", "password", "password_file", "password_env",
                   "option_file", "database", "tls", "tls_ca", "tls_cert", "tls_key", "timeout"});
  return ServerReader(node, folder, with_secrets).read();
}

const Server& named_server(const Node& node, const std::vector<Server>& servers) {
  std::vector<std::string> names;
  for (const Server& server : servers) names.push_back(server.name);
  return *std::ranges::find(servers, node.one_of(names), &Server::name);
}

Address read_listen_address(const Node& node) {
  constexpr std::string_view kForm =
      "must be an IP address and a port, as in 127.0.0.1:9417, '[::1]:9417' or ':9417'";
  if (!node.is_single()) node.fail(kForm);
  const std::string text = node.text();
  if (!text.contains(':')) node.fail(kForm);
  Address address = parse_address(node, text.rfind(':') == 0 ? "0.0.0.0" + text : text, 0);
  if (address.host == "localhost") address.host = "127.0.0.1";
  in6_addr ipv6{};
  if (!ipv4(address.host) && inet_pton(AF_INET6, address.host.c_str(), &ipv6) != 1)
    node.fail(kForm);
  return address;
}

}  // namespace weeklyd::config

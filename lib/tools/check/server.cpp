#include "tools/check/parts.h"

#include <fmt/core.h>

#include "core/units.h"
#include "mysql/client/cluster.h"
#include "mysql/client/hosts.h"
#include "mysql/client/sql.h"
#include "service/backlog/sampler.h"

namespace weeklyd::check {
namespace {

/// The 'user'@'host' of an "Access denied" message.
std::string account_in(const std::string& message) {
  const std::size_t start = message.find('\'');
  const std::size_t at = message.find("'@'");
  if (at == std::string::npos) return "'weeklyd'@'%'";
  return message.substr(start, message.find('\'', at + 3) + 1 - start);
}

std::string fix_for_login(const Error& error, const config::Server& server,
                          const std::vector<Need>& needs) {
  if (error.code() == code::kNoSuchDatabase) {
    return fmt::format("CREATE DATABASE {} CHARACTER SET utf8mb4;",
                       mysql::quote_name(server.database));
  }
  if (error.code() != code::kLoginDenied && error.code() != code::kDatabaseDenied) return "";
  const std::string account = account_in(error.origin().message);
  std::vector<std::string> statements;
  if (error.code() == code::kLoginDenied) {
    statements.push_back(fmt::format(
        "CREATE USER {} IDENTIFIED BY '...'; -- or, if it exists, correct the password in the file",
        account));
  }
  for (const Need& need : needs) statements.push_back(grant_sql(need, account));
  return join(statements, "\n");
}

void check_durability(mysql::Connection& connection, Section& section) {
  const auto flush = setting(connection, "innodb_flush_log_at_trx_commit");
  if (flush == "0" || flush == "2") {
    section.warn(
        fmt::format("commits are not durable: innodb_flush_log_at_trx_commit is {}", *flush),
        "SET GLOBAL innodb_flush_log_at_trx_commit = 1; -- and in the option file");
  }
  if (setting(connection, "log_bin") == "ON" && setting(connection, "sync_binlog") != "1") {
    section.warn("commits are not durable in the binary log: sync_binlog is not 1",
                 "SET GLOBAL sync_binlog = 1; -- and in the option file");
  }
}

/// Half is the most, since a standby, or a command that does the work itself, takes as many again.
void check_connections(mysql::Connection& connection, const config::Server& server,
                       const config::Config& config, Section& section) {
  const auto is_here = [&](const config::Table& table) {
    return table.server.addresses == server.addresses;
  };
  std::size_t queues = 0;
  std::size_t writers = 0;
  for (const config::Pipeline& pipeline : config.pipelines) {
    queues += static_cast<std::size_t>(
        std::ranges::count_if(pipeline.from, is_here, &config::Queue::table));
    if (is_here({pipeline.to.server})) writers += pipeline.from.size();
  }
  const std::size_t needed =
      queues + std::min(queues, service::Samplers::kMostThreads) + writers + 1;
  const std::uint64_t limit = connection.row("SELECT @@max_connections").number();
  if (2 * needed <= limit) return;
  section.warn(fmt::format("weeklyd takes {} of its {} connections, which leaves few for others",
                           needed, limit),
               fmt::format("SET GLOBAL max_connections = {}; -- and in the option file",
                           limit + 2 * needed));
}

/// A server that nothing is written to: a replica, a node, or one that nothing names.
std::nullptr_t check_bystander(const config::Server& server, std::span<const deliver::Probe> probes,
                               Section& section) {
  for (const deliver::Probe& probe : probes) {
    const deliver::Replication& replication = probe.replication;
    if (probe.failure && probe.failure->code() == code::kPrivilegeDenied) {
      mysql::Connection connection(
          server, server.addresses[static_cast<std::size_t>(&probe - probes.data())], {});
      section.error(probe.failure->what(),
                    fmt::format("GRANT {} ON *.* TO {}; -- on its primary",
                                connection.flavour() == Flavour::MariaDb ? "SLAVE MONITOR"
                                                                         : "REPLICATION CLIENT",
                                account_of(connection)));
    } else if (probe.failure) {
      section.error(probe.failure->what(), fix_for_login(*probe.failure, server, {}));
    } else if (!server.replica) {
      section.summary = "it answers";
    } else if (replication.configured && replication.lag) {
      section.summary = fmt::format("a replica, {} behind", format_duration(*replication.lag));
    } else {
      section.error(
          "is not replicating, so its pipeline would hold; find out why before you start it");
    }
  }
  return nullptr;
}

/// By the words of the client library and of OpenSSL.
std::string_view tls_advice(std::string_view message) {
  const auto says = [message](std::string_view words) { return message.contains(words); };
  if (says("does not support"))
    return "; give the server a certificate or, on a trusted network, set 'tls: off'";
  if (says("alert") || says("hung up"))
    return "; the server refuses the client's certificate, so look at 'tls_cert'";
  if (says("expired") || says("not yet valid"))
    return "; renew the server's certificate, or set this machine's clock right";
  if (says("signed") || says("issuer") || says("certificate verify failed"))
    return "; name the CA that signed the server's certificate in 'tls_ca'";
  if (says("Validation of SSL server certificate") || says("ostname"))
    return "; the certificate is for another name, so use that in 'host', or set 'tls: verify_ca'";
  if (says("key") || says("PEM") || says("start line") || says("no certificate"))
    return "; the TLS files must be in PEM form, and 'tls_key' must be the key of 'tls_cert', with "
           "no passphrase";
  return "";
}

}  // namespace

std::optional<std::string> setting(mysql::Connection& connection, std::string_view name) {
  const auto rows = connection.rows("SHOW GLOBAL VARIABLES LIKE " + mysql::literal(name));
  if (rows.empty()) return std::nullopt;
  return rows[0].text(1);
}

std::unique_ptr<mysql::Connection> check_server(const config::Server& server,
                                                const config::Config& config,
                                                mysql::HandshakeLimits& limits, Section& section) {
  const std::vector<Need> needs = needs_on(server, config);
  std::vector<deliver::Probe> probes = mysql::probe_hosts(server, limits);
  if (needs.empty()) return check_bystander(server, probes, section);
  try {
    auto connection = std::make_unique<mysql::Connection>(
        server, server.addresses[choose_host(server, probes).index], mysql::Connection::Options());
    section.summary = fmt::format(
        "{} at {}{}", connection->row("SELECT VERSION()").text(), connection->address().label(),
        connection->address().tls != config::Tls::Off ? ", over TLS" : "");
    for (const deliver::Probe& probe : probes) {
      if (probe.failure)
        section.warn(probe.failure->what(), fix_for_login(*probe.failure, server, needs));
    }
    const auto nodes =
        std::ranges::count_if(probes, [](auto& probe) { return probe.membership.has_value(); });
    if (nodes > 1)
      section.summary += fmt::format(", the preferred one of {} writable nodes", nodes);
    if (const auto own = mysql::Cluster(*connection).membership(server); own && own->view.empty()) {
      section.warn(
          "this user cannot see the members of its group, so weeklyd cannot tell when a primary is "
          "cut off from them",
          fmt::format("GRANT SELECT ON performance_schema.replication_group_members TO {};",
                      account_of(*connection)));
    }
    check_durability(*connection, section);
    check_connections(*connection, server, config, section);
    connection->allow_idling();
    return connection;
  } catch (const Error& error) {
    const std::string_view advice =
        error.code() == code::kTlsFailed ? tls_advice(error.origin().message)
        : error.kind() == ErrorClass::ReadOnly
            ? "; if it is meant to be the primary, turn off its read_only, innodb_read_only and "
              "transaction_read_only"
            : "";
    section.error(fmt::format("{}{}", error.what(), advice), fix_for_login(error, server, needs));
    return nullptr;
  }
}

}  // namespace weeklyd::check

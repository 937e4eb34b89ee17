#include "mysql/client/cluster.h"

#include <fmt/format.h>

namespace weeklyd::mysql {
namespace {

using deliver::Membership;

/// `kind` is VARIABLES or STATUS. Unlike a SELECT, a SHOW passes over names that it does not know.
std::map<std::string, std::string> show(Connection& connection, std::string_view kind,
                                        std::initializer_list<std::string_view> names) {
  std::map<std::string, std::string> values;
  for (const Record& row : connection.rows(fmt::format(
           "SHOW GLOBAL {} WHERE Variable_name IN ('{}')", kind, fmt::join(names, "', '"))))
    values[row.text(0)] = row.text(1);
  return values;
}

}  // namespace

Cluster::Cluster(Connection& connection)
    : connection_(connection),
      settings_(show(connection, "VARIABLES",
                     {"wsrep_on", "wsrep_provider", "group_replication_group_name",
                      "group_replication_single_primary_mode", "group_replication_consistency"})) {}

std::string Cluster::setting(const std::string& name) const {
  const auto found = settings_.find(name);
  return found == settings_.end() ? "" : found->second;
}

bool Cluster::is_galera() const {
  const std::string provider = setting("wsrep_provider");
  return !provider.empty() && provider != "none" && setting("wsrep_on") != "OFF";
}

std::string_view Cluster::with_several_writers() const {
  if (is_galera()) return "Galera";
  const bool several =
      !group().empty() && setting("group_replication_single_primary_mode") == "OFF";
  return several ? "multi-primary Group Replication" : "";
}

std::optional<Membership> Cluster::membership(const config::Server& server) {
  if (is_galera()) return galera_membership(server);
  return group().empty() ? std::nullopt : group_membership(server);
}

Membership Cluster::galera_membership(const config::Server& server) {
  auto status = show(connection_, "STATUS",
                     {"wsrep_ready", "wsrep_cluster_status", "wsrep_cluster_state_uuid",
                      "wsrep_incoming_addresses", "wsrep_cluster_conf_id", "wsrep_local_index",
                      "wsrep_local_state_comment"});
  if (status["wsrep_ready"] != "ON" || status["wsrep_cluster_status"] != "Primary")
    throw cut_off(server);
  return {.cluster = status["wsrep_cluster_state_uuid"],
          .view = status["wsrep_cluster_conf_id"] + '/' + status["wsrep_incoming_addresses"],
          .seat = status["wsrep_local_index"],
          .synced = status["wsrep_local_state_comment"] == "Synced"};
}

std::optional<Membership> Cluster::group_membership(const config::Server& server) {
  const std::vector<Record> rows =
      connection_.rows_unless({code::kTableDenied},
                              "SELECT MEMBER_ID, MEMBER_STATE, MEMBER_ID = @@server_uuid"
                              " FROM performance_schema.replication_group_members ORDER BY 1");
  Membership found{.cluster = group()};
  std::size_t reachable = 0;
  for (const Record& row : rows) {
    found.view += row.text(0);
    if (row.text(1) != "UNREACHABLE") ++reachable;
    if (row.number(2) == 1 && row.text(1) == "ONLINE") found.seat = row.text(0);
  }
  if (rows.empty()) return found;
  if (found.seat.empty()) return std::nullopt;
  if (2 * reachable <= rows.size()) throw cut_off(server);
  return found;
}

Error Cluster::cut_off(const config::Server& server) const {
  return {ErrorClass::Connection,
          fmt::format("server {} ({}) is cut off from most of its cluster", server.name,
                      connection_.address().label()),
          {.server = server.name}};
}

void Cluster::read_latest() {
  if (is_galera()) connection_.run("SET wsrep_sync_wait = @@wsrep_sync_wait | 1");
  const std::string level = setting("group_replication_consistency");
  if (group().empty() || (level != "EVENTUAL" && level != "BEFORE_ON_PRIMARY_FAILOVER")) return;
  connection_.run(
      fmt::format("SET group_replication_consistency = '{}'",
                  with_several_writers().empty() ? "BEFORE_ON_PRIMARY_FAILOVER" : "BEFORE"));
}

}  // namespace weeklyd::mysql

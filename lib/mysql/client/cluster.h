#pragma once

#include "deliver/interfaces/hosts.h"
#include "mysql/client/connection.h"

namespace weeklyd::mysql {

/// How a server is set up for Galera or Group Replication, if it is. Borrows `connection`.
class Cluster {
 public:
  explicit Cluster(Connection& connection);

  /// "Galera" or "multi-primary Group Replication" if other nodes may take writes too; else empty.
  [[nodiscard]] std::string_view with_several_writers() const;

  /// Empty for a server that works alone. Throws
  /// Error for a node that is cut off from most of its cluster, and so cannot commit.
  std::optional<deliver::Membership> membership(const config::Server& server);

  /// Has the session's reads wait for what other nodes have committed. Otherwise a node that has
  /// just taken over would seem to have lost the last rows.
  void read_latest();

 private:
  [[nodiscard]] bool is_galera() const;
  [[nodiscard]] std::string group() const { return setting("group_replication_group_name"); }
  [[nodiscard]] std::string setting(const std::string& name) const;
  deliver::Membership galera_membership(const config::Server& server);
  std::optional<deliver::Membership> group_membership(const config::Server& server);
  [[nodiscard]] Error cut_off(const config::Server& server) const;

  Connection& connection_;
  std::map<std::string, std::string> settings_;
};

}  // namespace weeklyd::mysql

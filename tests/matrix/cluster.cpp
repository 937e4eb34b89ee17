#include "matrix/cluster.h"

#include "core/text.h"

namespace weeklyd::test {
namespace {

constexpr const char* kAlone = "--wsrep-cluster-address=gcomm://";

}  // namespace

Cluster::Cluster(Kind kind, std::size_t size) : kind_(kind) {
  for (std::size_t i = 0; i < size; ++i)
    nodes_.emplace_back(kind == Kind::Galera ? Server::kMariaDb : Server::mysql_program("8.4"));
  kind == Kind::Galera ? start_galera() : start_group();
}

void Cluster::start_galera() {
  // A server looks for the script of its transfer method there.
  setenv("PATH",
         fmt::format("{}:{}", source_path("tests/matrix").string(), environment("PATH")).c_str(),
         1);
  Lines addresses;
  for (const Node& node : nodes_)
    addresses.push_back(fmt::format("127.0.0.1:{}", node.group.number()));
  const std::string together = kAlone + join(addresses, ",");
  for (Node& node : nodes_) {
    node.server.restart_cleanly(
        {"--wsrep-on=ON", "--wsrep-provider=/usr/lib/galera/libgalera_smm.so",
         "--binlog-format=ROW", "--innodb-autoinc-lock-mode=2", "--wsrep-sst-method=copy",
         fmt::format("--wsrep-node-address=127.0.0.1:{}", node.group.number()),
         fmt::format("--wsrep-sst-receive-address=127.0.0.1:{}", node.transfer.number()),
         fmt::format("--wsrep-provider-options=gmcast.listen_addr=tcp://127.0.0.1:{};"
                     "ist.recv_addr=127.0.0.1:{};gcache.size=16M;pc.recovery=false",
                     node.group.number(), node.catch_up.number()),
         &node == &nodes_.front() ? kAlone : together});
    node.server.add_options({together});
    if (!eventually([&] { return is_in_step(node.server); }))
      throw std::runtime_error("no cluster");
  }
}

void Cluster::start_group() {
  Lines addresses;
  for (const Node& node : nodes_)
    addresses.push_back(fmt::format("127.0.0.1:{}", node.server.port()));
  const bool many = kind_ == Kind::ManyPrimaries;
  for (Node& node : nodes_) {
    Server& server = node.server;
    server.sql()(
        "GRANT GROUP_REPLICATION_STREAM, CONNECTION_ADMIN ON *.* TO copier;"
        "GRANT SELECT ON performance_schema.replication_group_members TO weeklyd;"
        "RESET BINARY LOGS AND GTIDS");
    // With MySQL's own protocol, the members listen on loopback only.
    server.restart_cleanly(
        {fmt::format("--server-id={}", server.port()), "--gtid-mode=ON",
         "--enforce-gtid-consistency=ON", "--report-host=127.0.0.1",
         "--plugin-load-add=group_replication.so",
         fmt::format("--group-replication-group-name=aaaaaaaa-0000-4000-8000-{:012}",
                     nodes_[0].server.port()),
         "--group-replication-communication-stack=MYSQL",
         "--group-replication-recovery-get-public-key=ON", "--group-replication-start-on-boot=OFF",
         "--group-replication-member-expel-timeout=0", "--group-replication-consistency=EVENTUAL",
         fmt::format("--group-replication-local-address=127.0.0.1:{}", server.port()),
         "--group-replication-group-seeds=" + join(addresses, ","),
         fmt::format("--group-replication-single-primary-mode={:d}", !many),
         fmt::format("--group-replication-enforce-update-everywhere-checks={:d}", many)});
    server.sql()(
        "CHANGE REPLICATION SOURCE TO SOURCE_USER = 'copier', SOURCE_PASSWORD = 'x' FOR "
        "CHANNEL 'group_replication_recovery'; SET GLOBAL group_replication_bootstrap_group = {:d};"
        "START GROUP_REPLICATION; SET GLOBAL group_replication_bootstrap_group = 0",
        &node == &nodes_.front());
    server.add_options({"--group-replication-start-on-boot=ON"});
    if (!eventually([&] { return is_in_step(server); })) throw std::runtime_error("no group");
  }
}

bool Cluster::is_in_step(Server& node) {
  if (kind_ == Kind::Galera) return node.sql().status("wsrep_local_state") == 4;
  return node.sql().count(
             "performance_schema.replication_group_members WHERE MEMBER_ID = "
             "@@server_uuid AND MEMBER_STATE = 'ONLINE'") == 1;
}

void Cluster::revive(std::size_t index) {
  Server& node = (*this)[index];
  node.start();
  if (!eventually([&] { return is_in_step(node); }))
    throw std::runtime_error("a node has not rejoined");
}

void Cluster::split_off(std::size_t index) {
  Server& node = (*this)[index];
  const fs::path state = node.data() / "grastate.dat";
  const std::string saved = read_file(state);
  write_file(state, replaced(saved, "safe_to_bootstrap: 0", "safe_to_bootstrap: 1"));
  // On a port that the others do not call, as if the network were cut.
  node.add_options(
      {kAlone,
       fmt::format("--wsrep-start-position={}:0", saved.substr(saved.find("uuid:") + 9, 36)),
       fmt::format("--wsrep-provider-options=gmcast.listen_addr=tcp://"
                   "127.0.0.1:{};gcache.size=16M;pc.recovery=false",
                   nodes_[index].transfer.number())});
  revive(index);
}

std::string Cluster::hosts(std::size_t first) const {
  Lines hosts;
  for (std::size_t i = 0; i < size(); ++i)
    hosts.push_back(fmt::format("'127.0.0.1:{}'", nodes_[(first + i) % size()].server.port()));
  return '[' + join(hosts, ", ") + ']';
}

}  // namespace weeklyd::test

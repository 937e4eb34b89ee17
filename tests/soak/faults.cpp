#include <csignal>

#include "core/text.h"
#include "soak/world.h"

namespace weeklyd::test {
namespace {

/// 0 and 1 are the queues', and 2 is the primary's.
Proxy& proxy_of(World& world, std::size_t index) {
  return *std::next(world.proxies.begin(),
                    static_cast<long>(index < 2 ? index : 2 + world.primary_index));
}

bool kill_daemon(World& world) {
  if (!world.daemon->process().running()) throw std::runtime_error("the daemon has died");
  world.daemon->restart();
  return true;
}

bool freeze_daemon(World& world) {
  world.daemon->process().freeze();
  world.linger();
  world.daemon->process().signal(SIGCONT);
  return true;
}

bool reload(World& world) {
  world.daemon->config().rewrite(world.yaml());
  world.daemon->process().signal(SIGHUP);
  return true;
}

/// The first daemon freezes, so that the second may take over and then die with the queue in hand.
bool second_daemon(World& world) {
  const Daemon second(world.yaml());
  freeze_daemon(world);
  world.linger();
  require_clean_log(second);
  return true;
}

bool break_statement(World& world) {
  const std::size_t index = world.pick(3);
  Proxy& proxy = proxy_of(world, index);
  const Lines texts = index < 2 ? Lines{"DELETE ", "INSERT INTO weeklyd_journal ", "IS_USED_LOCK",
                                        "`member_id`, `title`"}
                                : Lines{kCommit, "INSERT INTO `weekly_diary`", "UPDATE zz_weeklyd"};
  const std::size_t kind = world.pick(8);
  const std::string& text = texts[world.pick(texts.size())];
  proxy.at(text, kind == 0  ? Proxy::Fault::Freeze
                 : kind < 4 ? Proxy::Fault::Cut
                            : Proxy::Fault::DropReply);
  if (!eventually([&] { return proxy.fired(); }, 120s))
    throw std::runtime_error("the daemon has not sent " + printable(text));
  return true;
}

bool cut_network(World& world) {
  Proxy& proxy = proxy_of(world, world.pick(3));
  proxy.take_down(true);
  world.linger();
  proxy.take_down(false);
  return true;
}

/// Null for a Q4M server that is somebody else's.
Server* any_server(World& world) {
  const std::size_t index = world.pick(3);
  if (index == 2) return &world.primary();
  return world.queues.at(index).has_own_server() ? &world.queues.at(index).server() : nullptr;
}

bool kill_server(World& world) {
  Server* server = any_server(world);
  if (server == nullptr) return false;
  server->kill();
  server->start();
  world.open_primary();
  return true;
}

bool freeze_server(World& world) {
  Server* server = any_server(world);
  if (server == nullptr) return false;
  server->freeze();
  world.linger();
  server->thaw();
  return true;
}

void load(Server& server, const fs::path& dump) {
  const Outcome outcome = server.load_dump(dump);
  if (outcome.status != 0) throw std::runtime_error("a restore was broken: " + outcome.output);
}

const fs::path& take_dump(World& world) {
  world.primary().dump(
      world.dumps.emplace_back(world.folder / fmt::format("{}.sql", world.dumps.size())));
  return world.dumps.back();
}

bool restore_dump(World& world) {
  take_dump(world);
  world.linger();
  load(world.primary(), world.dumps[world.pick(world.dumps.size())]);
  return true;
}

bool promote_lagging_replica(World& world) {
  Server& primary = world.primary();
  Server& replica = world.spare();
  {
    Sql still(primary.root());
    still("FLUSH TABLES WITH READ LOCK");
    load(replica, take_dump(world));
    replica.replicate_from(primary);
  }
  world.await_progress();
  replica.replication("STOP");
  world.await_progress();
  primary.kill();
  world.primary_index = 1 - world.primary_index;
  replica.replication("RESET", "ALL");
  world.open_primary();
  primary.start();
  return true;
}

bool fill_destination(World& world) {
  const SmallDisk* disk = world.primary().small_disk();
  if (disk == nullptr) return false;
  disk->shrink_to_fit();
  world.linger();
  disk->make_room();
  return true;
}

bool foreign_consumer(World& world) {
  if (!world.versioned) return false;  // It reorders rows.
  Sql foreign(world.queues[0].login());
  for (std::size_t turns = 1 + world.pick(8); turns > 0; --turns) {
    foreign("SELECT queue_wait('diary_queue', 1); DO SLEEP({}); SELECT queue_abort()",
            0.01 * static_cast<double>(world.pick(6)));
  }
  return true;
}

bool alter_queue(World& world) {
  world.altered = !world.altered;
  for (QueueHost& host : world.queues)
    host.alter("diary_queue", world.altered ? "ADD extra INT" : "DROP extra");
  return true;
}

}  // namespace

std::vector<Fault> faults() {
  return {{"a statement cut, frozen or unanswered", 60, break_statement},
          {"daemon killed", 40, kill_daemon},
          {"daemon frozen", 12, freeze_daemon},
          {"reload", 20, reload},
          {"second daemon", 8, second_daemon},
          {"network down", 14, cut_network},
          {"server killed", 12, kill_server},
          {"server frozen", 12, freeze_server},
          {"dump restored", 3, restore_dump},
          {"lagging replica promoted", 2, promote_lagging_replica},
          {"destination full", 6, fill_destination},
          {"foreign consumer", 14, foreign_consumer},
          {"queue altered", 4, alter_queue}};
}

}  // namespace weeklyd::test

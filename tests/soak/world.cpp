#include "soak/world.h"

#include <algorithm>
#include <set>

namespace weeklyd::test {
namespace {

Server destination(int id) {
  return Server(
      Server::destination_program(),
      {"--read-only", "--log-bin=log", fmt::format("--server-id={}", id), "--skip-slave-start"});
}

/// The IDs of the diaries among a host's dead letters. A title ends in its ID and version.
void add_dead_ids(QueueHost& host, std::set<long>& ids) {
  if (host.dead_letters() == 0) return;
  for (const std::string& payload : host.sql()("SELECT payload FROM weeklyd_dead_letters")) {
    const std::size_t version = payload.rfind(fmt::format(",7:{},", Producers::kBadVersion));
    if (version == std::string::npos)
      throw std::runtime_error("a good row is a dead letter: " + payload);
    const std::size_t title = payload.rfind(".1000000", version);
    ids.insert(std::stol(payload.substr(payload.rfind(' ', title))));
  }
}

}  // namespace

World::World(unsigned seed, bool with_version)
    : random(seed),
      versioned(with_version),
      queues{QueueHost(Engine::Q4m), QueueHost(Engine::InnoDb)},
      weekly{destination(1), destination(2)} {
  for (QueueHost& host : queues) {
    host.create_shipped();
    proxies.emplace_back(host.login());
  }
  for (Server& server : weekly) {
    if (SmallDisk::available()) server.move_to_small_disk(std::size_t{4} << 30);
    proxies.emplace_back(server.user());
  }
  primary().sql().load(
      replaced(read_file(source_path("sql/weekly.sql")), "version   INT", "version SMALLINT"));
  open_primary();
  daemon.emplace(yaml());
  producers.emplace(std::vector{queues[0].login(), queues[1].login()},
                    Producers::Options{seed, 20ms, 200});
  await_progress();
}

std::string World::yaml() {
  std::vector<Login> logins;
  for (const Proxy& proxy : proxies) logins.push_back(proxy.login());
  return fmt::format(
      "servers:\n{}{}{}pipelines:\n  diary: {{from: [{}, {}], to: {{server: weekly, table: "
      "weekly_diary}},"
      " ignore: extra, version: {}, max_rows_per_second: {}}}\n",
      server_yaml("q4m", logins[0], "timeout: 1s"), server_yaml("innodb", logins[1], "timeout: 1s"),
      replaced(server_yaml("weekly", logins[2], "timeout: 1s"), "host: 127.0.0.1",
               fmt::format("host: [127.0.0.1, '127.0.0.1:{}']", logins[3].port)),
      queue_yaml("q4m", queues[0], "diary_queue"), queue_yaml("innodb", queues[1], "diary_queue"),
      versioned ? "version" : "off", 20'000 + pick(100'000));
}

void World::linger() {
  std::this_thread::sleep_for(1ms * (pick(6) == 0 ? 1000 + pick(1500) : pick(200)));
}

void World::await_progress() {
  const auto checkpoints = [this] {
    return primary().sql()("SHOW TABLES LIKE 'zz%'").empty()
               ? Lines()
               : primary().sql()("SELECT token FROM zz_weeklyd_checkpoints");
  };
  const Lines before = checkpoints();
  if (!eventually([&] { return checkpoints() != before; }, 120s))
    throw std::runtime_error("delivery has not resumed");
}

void World::verify() {
  const Lines model = producers->stop();
  const bool rested = eventually(
      [this] {
        return queues[0].depth("diary_queue") + queues[1].depth("diary_queue") == 0 &&
               daemon->metric("weeklyd_consumer_state", "idle") == 2;
      },
      300s);
  if (!rested) throw std::runtime_error("the queues have not been drained");

  const Lines found = diaries_in(primary().sql());
  const auto [is, should] = std::ranges::mismatch(found, model);
  if (is != found.end() || should != model.end()) {
    throw std::runtime_error(fmt::format("the destination has {} in place of {}",
                                         is == found.end() ? "nothing" : *is,
                                         should == model.end() ? "nothing" : *should));
  }
  std::set<long> dead;
  for (QueueHost& host : queues) add_dead_ids(host, dead);
  if (!std::ranges::equal(dead, producers->bad_ids()))
    throw std::runtime_error("the dead letters are not the bad rows");
  require_clean_log(*daemon);
}

void require_clean_log(const Daemon& daemon) {
  const std::string log = daemon.log();
  for (const char* word : {"may lack", "new identity", "Sanitizer", "runtime error"}) {
    if (occurrences(log, word) > 0)
      throw std::runtime_error(fmt::format("a log says '{}':\n{}", word, log));
  }
}

}  // namespace weeklyd::test

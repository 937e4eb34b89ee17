#include "sim/world.h"

#include "deliver/consumer.h"

namespace weeklyd::sim {

World::World(std::uint64_t seed, bool verbose, Counts& counts)
    : scheduler(seed, verbose), checker(scheduler, counts) {
  env.on_log = [this](std::string_view line) { checker.logged(line); };
  draw_pipeline();
  const auto odds = [this] { return random.of<std::uint64_t>({0, 0, 100, 12}); };
  rows_ = {random.of({2, 8, 64}), pipeline_.columns.delete_when ? 5U : 0U, odds(), odds(), odds()};

  const auto round_trip = random.of<Duration>({200us, 200us, 2ms, 120ms});
  const auto row_cost = random.of<Duration>({5us, 5us, 5us, 300us, 20ms});
  for (std::size_t i = 0; i < pipeline_.to.server.addresses.size(); ++i) {
    DestinationMachine& machine =
        destination.machines.emplace_back(scheduler, checker, pipeline_.to.server, i);
    machine.round_trip = round_trip;
    machine.row_cost = row_cost;
    if (has_two_tables() && random.one_in(8)) machine.most_routed = 2000;
    machine.read_only_until = i == 0 ? TimePoint() : TimePoint::max();
  }
  checker.versioned = pipeline_.columns.versioned;
  checker.drops_unmatched = pipeline_.to.unmatched == config::Unmatched::Drop;
  checker.restored(primary());
  scheduler.note(fmt::format(
      "world: {} tables, {}, {}, journal {}, round trip {}us, {}us a row, cap {}",
      pipeline_.to.tables.size(), pipeline_.columns.versioned ? "versions" : "no versions",
      pipeline_.columns.delete_when ? "deletes" : "no deletes", pipeline_.journal ? "on" : "off",
      round_trip / 1us, row_cost / 1us, pipeline_.max_rows_per_second.value_or(0)));
  for (int count = random.of({1, 1, 2, 3}); count > 0; --count) {
    QueueHost& host = add_host();
    for (Daemon& daemon : host.daemons) start(host, daemon);
  }
}

config::Server World::draw_server(const std::string& name, std::size_t addresses) {
  config::Server server{.name = name, .timeout = random.of({2s, 2s, 5s, 30s})};
  for (std::size_t i = 0; i < addresses; ++i)
    server.addresses.push_back({.socket = name + std::string(i, '\'')});
  return server;
}

void World::draw_pipeline() {
  pipeline_.name = "p";
  pipeline_.columns.versioned = random.one_in(2);
  if (random.one_in(2)) pipeline_.columns.delete_when = {"gone"};
  pipeline_.to = {draw_server("weekly", random.of({1, 2})), {{"weekly", pipeline_.columns}}};
  if (random.one_in(4)) pipeline_.to.tables[0].retention = {"posted_at", 168h};
  if (random.one_in(3)) {
    pipeline_.to.tables[0].columns.where = {"tables"};
    pipeline_.to.tables.push_back(pipeline_.to.tables[0]);
    pipeline_.to.tables[1].name = kSecondTable;
    pipeline_.to.unmatched = random.of({config::Unmatched::Dead, config::Unmatched::Drop});
  }
  pipeline_.journal = config::Journal{.keep = random.of<Duration>({48h, 48h, 20s}),
                                      .max_size = random.of({4096 * kMiB, 4096 * kMiB, 8 * kKiB})};
  if (random.one_in(6)) pipeline_.journal.reset();
  if (random.one_in(6)) pipeline_.max_rows_per_second = random.of({60, 2000});
  if (random.one_in(4)) pipeline_.replicas = {draw_server("replica", 1)};
}

QueueHost& World::add_host() {
  QueueHost& host = hosts.emplace_back(scheduler, checker,
                                       draw_server(fmt::format("queue{}", hosts.size() + 1), 1));
  host.pipeline =
      std::make_shared<config::Pipeline>(hosts.size() == 1 ? pipeline_ : *hosts[0].pipeline);
  host.pipeline->from = {{.table = {host.machine.config, "q"}}};
  host.machine.is_q4m = random.one_in(2);
  host.machine.removal_limit = random.of({10'000, 1100});
  host.machine.disk_visible = !random.one_in(4);
  host.machine.logs_writes = random.one_in(4);
  host.daemons.resize(random.of({1, 1, 2}));
  renew_keys(host);
  scheduler.spawn("producer", [this, &host](Process&) { keep_producing(host); });
  return host;
}

void World::keep_producing(QueueHost& host) {
  const auto pause = random.of<Duration>({30ms, 300ms, 2s});
  // Enough rows to keep the daemons busy, and few enough to keep a run short.
  for (int made = 0; producing && made < 1500; scheduler.sleep(random.between(0s, pause))) {
    const int count = random.one_in(100) ? random.of({40, 300}) : random.of({1, 1, 2, 5});
    if (host.machine.data.rows.size() > 30 || !host.machine.up()) {
      scheduler.sleep(1s);
      continue;
    }
    produce(host, count);
    made += count;
  }
}

void World::produce(QueueHost& host, int count) {
  constexpr int kNever = 1'000'000'000;
  for (; count > 0; --count) {
    Row row{.id = static_cast<int>(random.below(rows_.keys)),
            .gone = random.one_in(rows_.odds_of_gone)};
    if (random.one_in(rows_.odds_of_bad)) row.fate = Row::kBad;
    if (random.one_in(rows_.odds_of_unclear)) row.fate = Row::kUnclear;
    if (random.one_in(rows_.odds_of_child)) row.fate = Row::kChild;
    if (has_two_tables()) row.tables = random.one_in(40) ? 0 : random.of({1, 1, 2, 3});
    if (has_two_tables() && random.one_in(rows_.odds_of_bad)) row.fate = Row::kBroken;
    if (row.fate != Row::kGood)
      row.until = random.one_in(row.fate == Row::kChild ? 30 : 2)
                      ? kNever
                      : seconds() + random.of({1, 2, 10});
    enqueue(host, row);
  }
}

void World::enqueue(QueueHost& host, Row row) {
  row.id += host.first_key;
  host.machine.data.rows.push_back(checker.enqueued(host.machine, row));
}

std::shared_ptr<deliver::QueueHandle> World::new_handle(const QueueHost& host) {
  return std::make_shared<deliver::QueueHandle>(
      deliver::QueueStatus{.pipeline = "p", .queue = host.machine.place},
      std::make_shared<Guarded<deliver::RateCap>>(
          deliver::RateCap(host.pipeline->max_rows_per_second)),
      std::make_shared<Guarded<std::optional<TimePoint>>>());
}

void World::start(QueueHost& host, Daemon& daemon) {
  daemon.handle = new_handle(host);
  daemon.consumers = {start_consumer(host, daemon.handle, false)};
}

std::shared_ptr<Process> World::start_consumer(QueueHost& host,
                                               const std::shared_ptr<deliver::QueueHandle>& handle,
                                               bool only_replay) {
  return scheduler.spawn(
      fmt::format("#{}", ++consumers_started_),
      [this, &host, handle, only_replay, pipeline = host.pipeline](Process& self) {
        checker.consumers[&self] = {handle.get(), pipeline->journal.has_value()};
        const std::shared_ptr<void> unregister(nullptr,
                                               [&](void*) { checker.consumers.erase(&self); });
        FakeHosts servers(host.machine, destination, *pipeline);
        deliver::Consumer(env, servers, *pipeline, pipeline->from[0], *handle,
                          {.stop = self.stop.get_token(), .only_replay = only_replay})
            .run();
      });
}

bool World::journals_are_on() const {
  return std::ranges::all_of(checker.consumers,
                             [](const auto& consumer) { return consumer.second.journals; }) &&
         std::ranges::all_of(hosts, [](const QueueHost& host) {
           const auto& state = host.machine.data.state;
           return host.pipeline->journal && state && !state->was_off;
         });
}

}  // namespace weeklyd::sim

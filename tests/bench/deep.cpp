// A backlog ten times as deep, and what draining does to producers.

#include <algorithm>

#include "bench/scenarios.h"

namespace weeklyd::test {
namespace {

void time_looks(Rig& rig, long rows) {
  const Daemon daemon(rig.yaml());
  if (!eventually([&] { return daemon.metric("weeklyd_queue_rows") == rows; }))
    throw std::runtime_error("the depth is wrong");
  std::vector<double> scrapes;
  std::vector<double> statuses;
  for (int i = 0; i < 50; ++i) {
    scrapes.push_back(timed([&] { http_get(daemon.config().metrics_port(), "/metrics"); }));
    statuses.push_back(timed([&] { must(daemon.config(), {"status"}); }));
  }
  fmt::print("  {} rows deep, a scrape: {}\n  the same, status: {}\n", rows, spread(scrapes),
             spread(statuses));
}

}  // namespace

void deep(const Settings& settings) {
  Rig rig(best_engine());
  for (const long rows : {settings.rows, 10 * settings.rows}) {
    rig.reset();
    post(rig.host.sql(), 1, rows);
    if (rows > settings.rows) {
      must(ConfigFile(rig.yaml()), {"pause"});
      time_looks(rig, rows);
      must(ConfigFile(rig.yaml()), {"resume"});
    }
    const double rate = rig.drain(rig.yaml(), rows);
    rig.verify(rows);
    fmt::print("  {} rows: {:.0f} rows/s, peak memory {} MiB; {}\n", rows, rate,
               rig.peak_memory >> 20U, rig.profile);
    fmt::print("  the destination alone: {:.0f} rows/s\n", rig.destination_limit(rows));
  }
}

namespace {

void time_producer(Rig& rig, const Settings& settings) {
  rig.reset();
  long posted = 2 * settings.rows;
  post(rig.host.sql(), 1, posted);
  const ConfigFile config(rig.yaml());
  rig.settle();
  double seconds = 0;
  std::vector<double> as_sent;
  const std::vector<double> as_due =
      timings_during([&] { seconds = timed([&] { must(config, {"replay"}); }); }, rig.host.login(),
                     [&](Sql& queue) {
                       ++posted;
                       as_sent.push_back(timed([&] { post(queue, posted, posted); }));
                     });
  must(config, {"replay"});
  rig.verify(posted);
  fmt::print(
      "  an insert during a replay of {} rows, from when it was sent: {}; {} of {} over 20 ms\n"
      "  from when it was due: {}\n",
      2 * settings.rows, spread(as_sent),
      std::ranges::count_if(as_sent, [](double took) { return took > 0.02; }), as_sent.size(),
      spread(as_due));
  fmt::print("  the replay meanwhile: {:.0f} rows/s\n",
             static_cast<double>(2 * settings.rows) / seconds);
}

}  // namespace

void producer(const Settings& settings) {
  Rig rig(best_engine());
  if (!has_real_q4m()) return time_producer(rig, settings);
  for (const long bytes : {65'536L, 1'048'576L}) {
    fmt::print("  with queue_concurrent_compaction_interval = {}\n", bytes);
    rig.host.server().sql()("SET GLOBAL queue_concurrent_compaction_interval = {}", bytes);
    time_producer(rig, settings);
  }
}

}  // namespace weeklyd::test

// How fast `weeklyd trace` searches, and what it costs a drain and a producer.

#include "bench/scenarios.h"

namespace weeklyd::test {
namespace {

void time_search(const std::string& name, const ConfigFile& config, const std::string& term,
                 long rows, int runs) {
  std::vector<double> seconds;
  for (int run = 0; run < runs; ++run)
    seconds.push_back(timed([&] { must(config, {"trace", term}); }));
  const double median = percentile(seconds, 0.5);
  fmt::print("  {:<44}{:>9} rows {:>8.3f} s {:>10.0f} rows/s\n", name, rows, median,
             static_cast<double>(rows) / median);
}

/// A quiet site's journal, in which each row has an entry of its own. It is made from copies of
/// one.
void search_single_rows(Rig& rig, const ConfigFile& config, const Settings& settings) {
  rig.reset();
  for (const long id : {1, 4711}) {
    post(rig.host.sql(), id, id);
    must(config, {"replay"});
  }
  Sql& sql = rig.host.sql();
  long entries = 2;
  for (; entries < settings.rows; entries = 2 * entries - 1) {
    sql("INSERT INTO weeklyd_journal SELECT queue_table, seq + {0}, 0, token, replaced, 0, "
        "written_at, total_rows + {0}, "
        "total_bytes + {0} * 450, payload FROM weeklyd_journal WHERE seq > 1",
        entries - 1);
  }
  time_search("journal of single rows, plain column", config, "member_id=7919", entries,
              settings.runs);
}

/// Drains a backlog while `trace` runs without a break, or not at all.
void drain_beside(Rig& rig, const ConfigFile& config, long rows, bool tracing) {
  rig.reset();
  post(rig.host.sql(), 1, rows);
  int traces = 0;
  double rate = 0;
  std::vector<double> inserts;
  {
    const std::jthread tracer([&](const std::stop_token& stop) {
      for (; tracing && !stop.stop_requested(); ++traces) config.run({"trace", "diary_id=4711"});
    });
    inserts = timings_during([&] { rate = rig.drain(rig.yaml(), rows); }, rig.host.login(),
                             [](Sql& sql) { post(sql, 1, 1); }, 50ms);
  }
  fmt::print("  a drain beside {:>2} traces: {:>7.0f} rows/s; a producer's inserts: {}\n", traces,
             rate, spread(inserts));
}

}  // namespace

void trace(const Settings& settings) {
  Rig rig(best_engine());
  const ConfigFile config(rig.yaml());
  const ConfigFile computing(replaced(rig.yaml(), "table: weekly_diary",
                                      "table: weekly_diary, set: {diary_id: diary_id + 0}"));
  for (const long rows : {1000L, settings.rows}) {
    rig.reset();
    post(rig.host.sql(), 1, rows);
    time_search("queue, plain column", config, "diary_id=471", rows, settings.runs);
    rig.drain(rig.yaml(), rows);
    time_search("journal, plain column", config, "diary_id=471", rows, settings.runs);
    time_search("journal, text column", config, "title=" + Diary{471}.title(), rows, settings.runs);
    time_search("journal, computed column", computing, "diary_id=471", rows, settings.runs);
  }
  search_single_rows(rig, config, settings);
  for (const bool tracing : {false, true}) drain_beside(rig, config, settings.rows, tracing);
}

}  // namespace weeklyd::test

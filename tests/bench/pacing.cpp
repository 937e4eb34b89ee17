// How closely a cap holds, and what a replay does to the Weekly DB's readers.

#include <algorithm>
#include <random>

#include "bench/scenarios.h"

namespace weeklyd::test {
namespace {

/// The rows in the destination are watched from outside, through an outage.
void measure_cap(Rig& rig, long cap) {
  rig.reset();
  post(rig.host.sql(), 1, 24 * cap);
  rig.settle();
  const Daemon daemon(rig.yaml(fmt::format("max_rows_per_second: {}", cap)));
  std::vector<double> rates;
  for (const bool before_outage : {true, false}) {
    std::vector<std::pair<TimePoint, double>> seen;
    for (const TimePoint end = Clock::now() + 10s; Clock::now() < end;
         std::this_thread::sleep_for(10ms)) {
      const double rows =
          std::stod(rig.weekly.sql().value("SELECT IFNULL(MAX(diary_id), 0) FROM weekly_diary"));
      // It starts with the last look before the first row, so that any burst is in it.
      if (seen.size() == 1 && seen[0].second == rows) seen.clear();
      seen.emplace_back(Clock::now(), rows);
    }
    for (const auto& [start, rows] : seen) {
      const auto end = std::ranges::lower_bound(seen, std::pair(start + 5s, 0.0));
      if (end != seen.end()) rates.push_back((end->second - rows) / to_seconds(end->first - start));
    }
    if (!before_outage) break;
    rig.weekly.kill();
    std::this_thread::sleep_for(3s);
    rig.weekly.start();
  }
  rig.await_drained();
  rig.verify(24 * cap);
  fmt::print(
      "  cap {}: {:.1f} to {:.1f} rows/s over any five seconds, before and after an outage\n", cap,
      percentile(rates, 0), percentile(rates, 1));
}

void measure_reader(Rig& rig, std::string_view during, const std::function<void()>& work) {
  const std::vector<double> seconds =
      timings_during(work, rig.weekly.user(), [random = std::minstd_rand()](Sql& reader) mutable {
        reader(
            "SELECT diary_id, title FROM weekly_diary WHERE deleted = 0 AND member_id = {} ORDER "
            "BY posted_at DESC "
            "LIMIT 20",
            random() % 100'000);
      });
  fmt::print("  a reader {}: {}\n", during, spread(seconds));
}

}  // namespace

void pacing(const Settings& settings) {
  Rig rig(best_engine());
  for (const long cap : {100, 10'000}) measure_cap(rig, cap);

  const long rows = settings.rows;
  rig.reset();
  const ConfigFile config(rig.yaml());
  post(rig.host.sql(), 1, rows);
  must(config, {"replay"});
  measure_reader(rig, "of an idle destination", [] { std::this_thread::sleep_for(5s); });
  post(rig.host.sql(), rows + 1, 2 * rows);
  measure_reader(rig, "during a default replay", [&] { must(config, {"replay"}); });
  post(rig.host.sql(), 2 * rows + 1, 2 * rows + 100'000);
  measure_reader(rig, "during a replay at 10,000 rows/s",
                 [&] { must(config, {"replay", "--rate=10000"}); });
  rig.verify(2 * rows + 100'000);
}

}  // namespace weeklyd::test

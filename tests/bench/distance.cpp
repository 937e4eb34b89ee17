// A destination that is far away, or slow to commit, and how soon the rate is back after a stall.

#include "bench/scenarios.h"
#include "support/proxy.h"

namespace weeklyd::test {
namespace {

double delivered(Rig& rig) {
  return std::stod(rig.weekly.sql().value("SELECT IFNULL(MAX(diary_id), 0) FROM weekly_diary"));
}

/// The rate over the next `span`.
double watch(Rig& rig, Duration span) {
  const double before = delivered(rig);
  const double seconds = timed([&] { std::this_thread::sleep_for(span); });
  return (delivered(rig) - before) / seconds;
}

void measure(Rig& rig, long rows, std::chrono::milliseconds delay, bool commits_only) {
  rig.reset();
  post(rig.host.sql(), 1, rows);
  rig.settle();
  Proxy proxy(rig.weekly.user(), commits_only ? 0ms : delay);
  if (commits_only) proxy.slow_down(kCommit, delay);
  const Daemon daemon(replaced(rig.yaml(), server_yaml("weekly", rig.weekly.user()),
                               server_yaml("weekly", proxy.login())));
  if (!eventually([&] { return delivered(rig) > 0; })) throw std::runtime_error("no row came");
  std::this_thread::sleep_for(2s);
  const double rate = watch(rig, 3s);

  rig.weekly.sql()("LOCK TABLES weekly_diary WRITE");
  std::this_thread::sleep_for(8s);
  rig.weekly.sql()("UNLOCK TABLES");
  const double back = timed([&] {
    while (delivered(rig) < static_cast<double>(rows) && watch(rig, 1s) < 10'000) continue;
  });
  fmt::print("  {:>3} ms for each {:<8}{:>8.0f} rows/s; 10,000 a second again within {:.0f} s\n",
             delay.count(), commits_only ? "commit" : "request", rate, back);
  rig.await_drained();
  rig.verify(rows);
}

}  // namespace

void far(const Settings& settings) {
  Rig rig(best_engine());
  const auto away = [&](std::chrono::milliseconds delay) -> Contender {
    return [&rig, delay](long rows) {
      const Proxy proxy(rig.weekly.user(), delay);
      return rig.diary_rate(rows, replaced(rig.yaml(), server_yaml("weekly", rig.weekly.user()),
                                           server_yaml("weekly", proxy.login())));
    };
  };
  compare({{"a destination 50 ms away", away(50ms)},
           {"5 ms away", away(5ms)},
           {"a near one", [&](long rows) { return rig.diary_rate(rows, rig.yaml()); }}},
          settings);
}

void distance(const Settings& settings) {
  Rig rig(best_engine());
  for (const bool commits_only : {false, true}) {
    for (const auto delay : {40ms, 60ms, 120ms})
      measure(rig, settings.rows * 30 / delay.count(), delay, commits_only);
  }
}

}  // namespace weeklyd::test

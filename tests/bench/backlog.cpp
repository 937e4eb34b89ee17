// Times a backlog through weeklyd and, on real Q4M, through the usual worker.

#include "bench/scenarios.h"
#include "bench/usual_worker.h"

namespace weeklyd::test {
namespace {

double weeklyd_rate(Rig& rig, long rows) {
  rig.reset();
  post(rig.host.sql(), 1, rows);
  rig.settle();
  std::unique_ptr<Daemon> daemon;
  const double seconds = timed([&] {
    daemon = std::make_unique<Daemon>(rig.yaml());
    rig.await_drained();
  });
  rig.verify(rows);
  const double rate = static_cast<double>(rows) / seconds;
  fmt::print("  weeklyd, {} rows: {:.0f} rows/s, peak memory {} MiB\n", rows, rate,
             daemon->process().peak_memory() >> 20U);
  return rate;
}

double usual_rate(Rig& rig, long rows, int threads) {
  rig.reset();
  post(rig.host.sql(), 1, rows);
  double seconds = 0;
  {
    const UsualWorker worker(rig.host.login(), rig.weekly.user(), threads);
    seconds = timed([&] { rig.await_drained(); });
  }
  rig.verify(rows);
  const double rate = static_cast<double>(rows) / seconds;
  fmt::print("  usual worker, {} threads, {} rows: {:.0f} rows/s\n", threads, rows, rate);
  return rate;
}

double median_rate(Rig& rig, long rows) {
  return percentile({weeklyd_rate(rig, rows), weeklyd_rate(rig, rows), weeklyd_rate(rig, rows)},
                    0.5);
}

}  // namespace

void backlog(const Settings& settings) {
  const long rows = settings.rows;
  if (has_real_q4m()) {
    fmt::print("Q4M\n");
    Rig rig(Engine::Q4m);
    const double ours = median_rate(rig, rows);
    double best = 0;
    for (const int threads : {8, 32, 64, 128})
      best = std::max(best, usual_rate(rig, rows / 20, threads));
    fmt::print("  weeklyd's median is {:.1f} times the usual worker's best\n", ours / best);
  }
  fmt::print("InnoDB\n");
  Rig rig(Engine::InnoDb);
  fmt::print("  median {:.0f} rows/s\n", median_rate(rig, rows));
}

}  // namespace weeklyd::test

// From the sending of a producer's INSERT until a reader sees the row; and the cost of waiting.

#include <atomic>

#include "bench/scenarios.h"
#include "bench/usual_worker.h"

namespace weeklyd::test {
namespace {

/// Posts one row every `interval` for `length`, and times each.
std::vector<double> probe(Rig& rig, std::atomic<long>& posted, Duration interval, Duration length) {
  std::vector<double> seconds;
  const TimePoint start = Clock::now();
  for (Schedule schedule(interval); Clock::now() < start + length;) {
    const long id = ++posted;
    seconds.push_back(schedule.time_next([&] {
      post(rig.host.sql(), id, id);
      while (rig.weekly.sql()("SELECT 1 FROM weekly_diary WHERE diary_id = {}", id).empty())
        std::this_thread::sleep_for(interval / 500);
    }));
  }
  return seconds;
}

template <typename Start>
std::vector<double> trickle(Rig& rig, Start start) {
  rig.reset();
  rig.settle();
  std::atomic<long> posted = 0;
  std::vector<double> seconds;
  {
    const auto consumer = start();
    probe(rig, posted, 10ms, 500ms);
    seconds = probe(rig, posted, 10ms, 8s);
    rig.await_drained();
  }
  rig.verify(posted);
  return seconds;
}

void steady(Rig& rig) {
  rig.reset();
  rig.settle();
  const Daemon daemon(rig.yaml());
  std::atomic<long> posted = 0;
  std::vector<double> seconds;
  const double took = timed([&] {
    const std::jthread producer([&](const std::stop_token& stop) {
      Sql queue(rig.host.login());
      for (TimePoint due = Clock::now(); !stop.stop_requested();
           std::this_thread::sleep_until(due += 1ms)) {
        const long last = posted += 20;
        post(queue, last - 19, last);
      }
    });
    seconds = probe(rig, posted, 50ms, 15s);
  });
  rig.await_drained();
  rig.verify(posted);
  fmt::print("  weeklyd, Q4M, a steady {:.0f} rows/s: {}\n", static_cast<double>(posted) / took,
             spread(seconds));
}

/// Of all a process's threads that are alive.
double cpu_seconds(pid_t pid) {
  double nanoseconds = 0;
  for (const auto& task : fs::directory_iterator(fmt::format("/proc/{}/task", pid))) {
    nanoseconds += std::strtod(read_file(task.path() / "schedstat").c_str(), nullptr);
  }
  return nanoseconds / 1e9;
}

void idle_cost(Engine engine) {
  Rig rig(engine);
  if (!rig.host.has_own_server())
    return fmt::print("  the idle cost on Q4M needs WEEKLYD_TEST_Q4M_MYSQLD\n");
  rig.reset();
  Daemon daemon(rig.yaml());
  post(rig.host.sql(), 1, 10);
  rig.await_drained();
  std::this_thread::sleep_for(3s);
  const auto used = [&] {
    return cpu_seconds(daemon.process().pid()) + cpu_seconds(rig.host.server().pid());
  };
  const double before = used();
  const double seconds = timed([] { std::this_thread::sleep_for(15s); });
  fmt::print("  idle on {}: {:.2f}% of a core, for the daemon and the whole queue server\n",
             engine == Engine::Q4m ? "Q4M" : "InnoDB", 100 * (used() - before) / seconds);
}

}  // namespace

void latency(const Settings& /*settings*/) {
  if (has_real_q4m()) {
    Rig rig(Engine::Q4m);
    const auto ours = trickle(rig, [&] { return std::make_unique<Daemon>(rig.yaml()); });
    const auto usual = trickle(
        rig, [&] { return std::make_unique<UsualWorker>(rig.host.login(), rig.weekly.user(), 1); });
    fmt::print(
        "  weeklyd, Q4M, 100 rows/s: {}\n  the usual worker: {}; weeklyd's p50 is {:.2f} times "
        "this\n",
        spread(ours), spread(usual), percentile(ours, 0.5) / percentile(usual, 0.5));
    steady(rig);
  }
  Rig rig(Engine::InnoDb);
  fmt::print("  weeklyd, InnoDB, 100 rows/s: {}\n",
             spread(trickle(rig, [&] { return std::make_unique<Daemon>(rig.yaml()); })));
}

void idle(const Settings& /*settings*/) {
  if (has_real_q4m()) idle_cost(Engine::Q4m);
  idle_cost(Engine::InnoDb);
}

}  // namespace weeklyd::test

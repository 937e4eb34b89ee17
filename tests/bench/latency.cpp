// From the sending of a producer's INSERT until a reader sees the row; and the cost of waiting.

#include <atomic>

#include "bench/scenarios.h"
#include "support/usual_worker.h"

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

/// Adds to `seconds` the times of rows that are posted to what `start` returns.
template <typename Start>
void trickle(Rig& rig, std::vector<double>& seconds, Start start) {
  rig.reset();
  rig.settle();
  std::atomic<long> posted = 0;
  {
    const auto consumer = start();
    probe(rig, posted, 10ms, 500ms);
    std::ranges::copy(probe(rig, posted, 10ms, 5s), std::back_inserter(seconds));
    rig.await_drained();
  }
  rig.verify(posted);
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

void idle_cost(Engine engine) {
  Rig rig(engine);
  if (!rig.host.has_own_server())
    return fmt::print("  the idle cost on Q4M needs WEEKLYD_TEST_Q4M_MYSQLD\n");
  rig.reset();
  const auto percent_of_a_core = [](const std::function<double()>& used) {
    std::this_thread::sleep_for(5s);
    const double before = used();
    const double seconds = timed([] { std::this_thread::sleep_for(15s); });
    return 100 * (used() - before) / seconds;
  };
  const auto server = [&] { return cpu_seconds(rig.host.server().pid()); };
  const double alone = percent_of_a_core(server);
  Daemon daemon(rig.yaml());
  post(rig.host.sql(), 1, 10);
  rig.await_drained();
  const double both =
      percent_of_a_core([&] { return server() + cpu_seconds(daemon.process().pid()); });
  fmt::print(
      "  idle on {}: {:.2f}% of a core for the daemon and the queue server, which alone takes "
      "{:.2f}%\n",
      engine == Engine::Q4m ? "Q4M" : "InnoDB", both, alone);
}

}  // namespace

void latency(const Settings& settings) {
  if (has_real_q4m()) {
    Rig rig(Engine::Q4m);
    std::vector<double> ours;
    std::vector<double> unjournalled;
    std::vector<double> usual;
    for (int run = 0; run < settings.runs; ++run) {
      trickle(rig, ours, [&] { return std::make_unique<Daemon>(rig.yaml()); });
      trickle(rig, unjournalled,
              [&] { return std::make_unique<Daemon>(rig.yaml("journal: off")); });
      trickle(rig, usual, [&] {
        return std::make_unique<UsualWorker>(rig.host.login(), rig.weekly.user(), 1);
      });
    }
    for (const auto& [who, seconds] : {std::pair("weeklyd", &ours),
                                       {"weeklyd, journal off", &unjournalled},
                                       {"the usual worker", &usual}}) {
      fmt::print("  {}, Q4M, 100 rows/s: {}; p50 {:.2f} times the usual worker's\n", who,
                 spread(*seconds), percentile(*seconds, 0.5) / percentile(usual, 0.5));
    }
    steady(rig);
  }
  Rig rig(Engine::InnoDb);
  std::vector<double> seconds;
  trickle(rig, seconds, [&] { return std::make_unique<Daemon>(rig.yaml()); });
  fmt::print("  weeklyd, InnoDB, 100 rows/s: {}\n", spread(seconds));
}

void idle(const Settings& /*settings*/) {
  if (has_real_q4m()) idle_cost(Engine::Q4m);
  idle_cost(Engine::InnoDb);
}

}  // namespace weeklyd::test

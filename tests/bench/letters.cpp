// What a great many dead letters cost the queue server, and the other figures.

#include "bench/scenarios.h"

namespace weeklyd::test {

void letters(const Settings& settings) {
  Rig rig(Engine::InnoDb);
  rig.reset();
  const long count = 5 * settings.rows;
  rig.host.sql().load(read_file(source_path("sql/dead_letters.sql")));
  for (long first = 1; first <= count; first += 100'000) {
    rig.host.sql()(
        "INSERT INTO weeklyd_dead_letters SELECT seq, 'diary', 'diary_queue', NOW(), 1406, '', "
        "LPAD(seq, 32, '0'), 0, REPEAT('x', 200) FROM seq_{}_to_{}",
        first, std::min(count, first + 99'999));
  }
  rig.settle();
  const Daemon daemon(rig.yaml());
  const auto counted = [&] {
    return daemon.metric("weeklyd_dead_letters") == static_cast<double>(count);
  };
  const double first_count = timed([&] {
    if (!eventually(counted, 10min)) throw std::runtime_error("the letters were not counted");
  });

  constexpr int kScrapes = 100;
  int whole = 0;
  const double before = cpu_seconds(rig.host.server().pid());
  const double seconds = timed([&] {
    for (int scrape = 0; scrape < kScrapes; ++scrape, std::this_thread::sleep_for(200ms))
      whole += counted() && daemon.metric("weeklyd_queue_rows") == 0 ? 1 : 0;
  });
  fmt::print(
      "  {} dead letters: counted after {:.1f} s; then {:.1f}% of a core in the queue server, and "
      "{} of {} scrapes had both figures\n",
      count, first_count, 100 * (cpu_seconds(rig.host.server().pid()) - before) / seconds, whole,
      kScrapes);
}

}  // namespace weeklyd::test

// A Weekly DB that Spider spreads over shards.

#include "support/shards.h"

#include "bench/scenarios.h"

namespace weeklyd::test {

void spider(const Settings& settings) {
  if (!Shards::installed())
    return fmt::print("  Spider is not there; 'scripts/matrix spider' unpacks it.\n");
  const auto over = [](int count) -> Contender {
    return [count](long rows) {
      Rig rig(best_engine());
      if (count == 0) return rig.diary_rate(rows, rig.yaml());
      const Shards shards(rig.weekly, count,
                          {"--innodb-buffer-pool-size=1G", "--innodb-log-file-size=1G"});
      rig.tables_are_new();
      rig.host.create_shipped();
      post(rig.host.sql(), 1, rows);
      const double rate = rig.drain(rig.yaml(), rows);
      rig.verify(rows);
      return rate;
    };
  };
  compare({{"a plain table", over(0)},
           {"Spider with one shard", over(1)},
           {"with two shards", over(2)}},
          settings);
}

}  // namespace weeklyd::test

// Large rows, and a MySQL 8.4 destination, beside what the servers can do alone.

#include <algorithm>
#include <random>

#include "bench/own_tables.h"
#include "bench/scenarios.h"
#include "core/text.h"
#include "core/units.h"

namespace weeklyd::test {
namespace {

/// Random, so that the journal cannot compress them.
OwnTables blobs(long kibibytes) {
  const Lines parts(static_cast<std::size_t>(kibibytes), "RANDOM_BYTES(1024)");
  return {{"body MEDIUMBLOB"}, [sql = "CONCAT(" + join(parts, ",") + ")"](long) { return sql; }};
}

/// It reads and deletes 16 MiB at a time, with no guard.
double queue_alone(Rig& rig, long kibibytes, long rows) {
  blobs(kibibytes).fill(rig, rows);
  const long at_once = 16 * 1024 / kibibytes;
  return static_cast<double>(rows) / timed([&] {
           for (long left = rows; left > 0; left -= at_once) {
             rig.host.sql().discard(fmt::format("SELECT * FROM diary_queue LIMIT {}", at_once));
             rig.host.sql()("DELETE FROM diary_queue WHERE id >= 0 LIMIT {}", at_once);
           }
         });
}

/// It commits 2 MiB at a time, from statements made beforehand, with nothing to escape.
double destination_alone(Rig& rig, long kibibytes, long rows) {
  blobs(kibibytes).fill(rig, 0);
  std::string body(static_cast<std::size_t>(kibibytes) * kKiB, ' ');
  std::ranges::generate(body,
                        [random = std::minstd_rand()] mutable { return 'a' + random() % 26; });
  const long at_once = 2 * 1024 / kibibytes;
  Lines statements;
  for (long first = 0; first < rows; first += at_once) {
    Lines tuples;
    for (long id = first; id < std::min(rows, first + at_once); ++id)
      tuples.push_back(fmt::format("({}, '{}')", id, body));
    statements.push_back("INSERT INTO weekly_diary VALUES " + join(tuples, ","));
  }
  return static_cast<double>(rows) / timed([&] {
           for (const std::string& statement : statements) rig.weekly.sql().rows(statement);
         });
}

}  // namespace

void large_rows(const Settings& settings) {
  Rig rig(best_engine());
  for (const long size : {10L, 1024L}) {
    const long rows = std::max(settings.rows / 4 / size, 1L);
    const auto ours = [&](long) {
      const double rate = blobs(size).rate(rig, rows);
      fmt::print("  a run of weeklyd, in {} MiB: {}\n", rig.peak_memory >> 20U, rig.profile);
      return rate;
    };
    compare({{fmt::format("weeklyd, {} rows of {} KiB", rows, size), ours},
             {"weeklyd, journal off",
              [&](long) { return blobs(size).rate(rig, rows, "", "journal: off"); }},
             {"the queue alone", [&](long) { return queue_alone(rig, size, rows); }},
             {"the destination alone", [&](long) { return destination_alone(rig, size, rows); }}},
            settings);
  }
}

void mysql_destination(const Settings& settings) {
  Rig rig(Engine::InnoDb);
  if (!rig.weekly.become("8.4"))
    return fmt::print("  it needs MySQL 8.4, which scripts/test installs\n");
  compare({{"weeklyd, from InnoDB into MySQL 8.4",
            [&](long rows) { return rig.diary_rate(rows / 2, rig.yaml()); }},
           {"the destination alone", [&](long rows) { return rig.destination_limit(rows / 2); }}},
          settings);
}

}  // namespace weeklyd::test

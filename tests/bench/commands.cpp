// The commands, through the command line, on a small input and a large one.

#include <fmt/ranges.h>

#include "bench/scenarios.h"

namespace weeklyd::test {
namespace {

/// With so many rows queued, as many in the journal, and a fifth as many dead letters.
void time_commands(Rig& rig, long rows) {
  const long letters = rows / 5;
  const ConfigFile config(rig.yaml());
  const auto set_version = [&](std::string_view type) {
    rig.weekly.sql()("ALTER TABLE weekly_diary MODIFY version {} UNSIGNED NOT NULL", type);
    rig.tables_are_new();
    rig.settle();
  };
  const auto time = [&](const Lines& words) {
    fmt::print("  {:>9} rows: {:<28}{:>9.3f} s\n", rows, fmt::format("{}", fmt::join(words, " ")),
               timed([&] { must(config, words); }));
  };
  const auto make_letters = [&] {
    set_version("SMALLINT");
    for (long first = 1; first <= letters; first += 5000) {
      const long last = std::min(letters, first + 4999);
      rig.host.sql().rows(insert_sql("diary_queue", diaries(rows + first, rows + last, 99'999)));
    }
    config.run({"replay", "--accept-dead"});
    if (rig.host.dead_letters() != letters) throw std::runtime_error("letters are missing");
  };
  rig.reset();
  post(rig.host.sql(), 1, rows);
  rig.settle();
  for (const Lines& words : std::vector<Lines>{{"check", "--offline"},
                                               {"check"},
                                               {"check", "--sample", "10"},
                                               {"peek"},
                                               {"pause"},
                                               {"resume"},
                                               {"replay"},
                                               {"replay", "--since", "1h"}})
    time(words);
  rig.verify(rows);
  make_letters();
  time({"dead", "list", "--json"});
  time({"dead", "list", "--summary"});
  time({"dead", "drop", "--all"});
  make_letters();
  set_version("INT");
  time({"dead", "retry", "--all"});
  if (rig.weekly.sql().count("weekly_diary WHERE version = 99999") != letters)
    throw std::runtime_error("rows are missing");
  rig.weekly.sql()("TRUNCATE weekly_diary");
  make_letters();
  time({"dead", "retry", "--all", "--set", "version=7"});
  if (rig.weekly.sql().count("weekly_diary WHERE version = 7") != letters)
    throw std::runtime_error("rows are missing");
}

}  // namespace

void commands(const Settings& settings) {
  Rig rig(best_engine());
  for (const long rows : {1000L, settings.rows}) time_commands(rig, rows);
}

}  // namespace weeklyd::test

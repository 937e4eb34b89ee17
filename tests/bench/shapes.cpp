// Backlogs of other shapes, each beside the plain one.

#include <algorithm>
#include <random>

#include "bench/scenarios.h"
#include "core/text.h"
#include "support/proxy.h"

namespace weeklyd::test {
namespace {

void report(std::string_view what, double rate, std::string_view more = "") {
  fmt::print("  {:<34}{:>8.0f} rows/s{}\n", what, rate, more);
}

/// `values` gives the rest of row `n` in SQL, after its ID.
void custom(Rig& rig, std::string_view what, long rows, const Lines& columns,
            const std::function<std::string(long)>& values, long keys) {
  rig.reset();
  Lines names = {"id"};
  for (const std::string& column : columns) names.push_back(column.substr(0, column.find(' ')));
  rig.host.sql()("DROP TABLE diary_queue");
  rig.host.create("diary_queue", "id INT NOT NULL, " + join(columns, ", "));
  rig.weekly.sql()("DROP TABLE weekly_diary; CREATE TABLE weekly_diary (id INT PRIMARY KEY, {})",
                   join(columns, ", "));
  rig.tables_are_new();
  const long at_once = std::clamp<long>(rows / 200, 1, 500);
  for (long first = 0; first < rows; first += at_once) {
    Lines tuples;
    for (long n = first; n < std::min(rows, first + at_once); ++n)
      tuples.push_back(fmt::format("({}, {})", n % keys, values(n)));
    rig.host.sql()("INSERT INTO diary_queue ({}) VALUES {}", join(names, ", "), join(tuples, ","));
  }
  const std::string digest =
      fmt::format("SELECT id, MD5(CONCAT_WS(',', {})) FROM ", join(names, ", "));
  Lines wanted = rig.host.sql().rows(digest + "diary_queue");
  wanted.erase(wanted.begin(), wanted.end() - keys);
  const double rate = rig.drain(rig.yaml(), rows);
  if (rig.weekly.sql().rows(digest + "weekly_diary ORDER BY id") != wanted)
    throw std::runtime_error("the rows have changed");
  report(what, rate, fmt::format(", peak memory {} MiB", rig.peak_memory >> 20U));
}

void own_tables(Rig& rig, long rows) {
  const auto noise = [](int kibibytes) {
    // Random, so that the journal cannot compress it.
    return [sql = "CONCAT(" +
                  join(Lines(static_cast<std::size_t>(kibibytes), "RANDOM_BYTES(1024)"), ",") +
                  ")"](long) { return sql; };
  };
  custom(rig, "10 KiB rows", rows / 20, {"body MEDIUMBLOB"}, noise(10), rows / 20);
  custom(rig, "1 MiB rows", rows / 1000, {"body MEDIUMBLOB"}, noise(1024), rows / 1000);
  Lines wide;
  for (int i = 1; i < 30; ++i)
    wide.push_back(fmt::format("c{} {}", i,
                               i % 3 == 0   ? "VARCHAR(40)"
                               : i % 3 == 1 ? "INT"
                                            : "DATETIME"));
  custom(
      rig, "30 columns", rows / 2, wide,
      [](long n) {
        Lines values;
        for (int i = 1; i < 30; ++i)
          values.push_back(i % 3 == 2 ? "'2027-01-01 00:00:01'" : fmt::format("'{}'", n * i));
        return join(values, ",");
      },
      rows / 2);
  custom(
      rig, "updates of one key", rows, {"version INT NOT NULL", "title VARCHAR(255)"},
      [](long n) { return fmt::format("{}, '{}'", n, replaced(Diary{n}.title(), "'", "")); }, 1);
}

void many_queues(Rig& rig, long rows) {
  rig.reset();
  Lines tables;
  Lines entries;
  for (long i = 0; i < 32; ++i) {
    rig.host.create_shipped(tables.emplace_back(fmt::format("queue{}", i)));
    entries.push_back(queue_yaml("queue", rig.host, tables.back()));
    post(rig.host.sql(), i * rows / 32 + 1, (i + 1) * rows / 32, tables.back());
  }
  const double rate = rig.drain(
      replaced(rig.yaml(), queue_yaml("queue", rig.host, "diary_queue"), join(entries, ", ")), rows,
      tables);
  rig.verify(rows);
  report("32 queues", rate, fmt::format(", peak memory {} MiB", rig.peak_memory >> 20U));
}

/// One row in `one_in` has a version that the destination's column cannot take.
/// Returns the others.
std::vector<Diary> post_with_bad_rows(Rig& rig, long rows, long one_in) {
  rig.reset();
  rig.weekly.sql()("ALTER TABLE weekly_diary MODIFY version SMALLINT UNSIGNED NOT NULL");
  rig.tables_are_new();
  std::minstd_rand random;
  std::vector<Diary> good;
  for (long first = 1; first <= rows; first += 5000) {
    std::vector<Diary> some = diaries(first, std::min(rows, first + 4999));
    for (Diary& diary : some)
      diary.version = static_cast<long>(random()) % one_in == 0 ? 1'000'000 : 1;
    rig.host.sql().rows(insert_sql("diary_queue", some));
    std::ranges::copy_if(some, std::back_inserter(good),
                         [](const Diary& diary) { return diary.version == 1; });
  }
  return good;
}

void bad_rows(Rig& rig, long rows) {
  const std::vector<Diary> good = post_with_bad_rows(rig, rows, 100);
  report("1% bad rows, at random", rig.drain(rig.yaml(), rows));
  if (diaries_in(rig.weekly.sql()) != lines_of(good) ||
      rig.host.dead_letters() != rows - std::ssize(good))
    throw std::runtime_error("rows are missing");

  const long letters = std::min(rows, 100'000L);
  post_with_bad_rows(rig, letters, 1);
  rig.settle();
  const ConfigFile config(rig.yaml());
  report("replay --accept-dead, all bad",
         static_cast<double>(letters) / timed([&] { config.run({"replay", "--accept-dead"}); }));
  rig.weekly.sql()("ALTER TABLE weekly_diary MODIFY version INT UNSIGNED NOT NULL");
  rig.tables_are_new();
  rig.settle();
  report(fmt::format("dead list of {}", letters),
         static_cast<double>(letters) / timed([&] { must(config, {"dead", "list", "--json"}); }));
  report(fmt::format("dead retry of {}", letters),
         static_cast<double>(letters) / timed([&] { must(config, {"dead", "retry", "--all"}); }));
  if (diaries_in(rig.weekly.sql()) != lines_of(diaries(1, letters, 1'000'000)))
    throw std::runtime_error("rows are missing");
}

}  // namespace

void shapes(const Settings& settings) {
  Rig rig(best_engine());
  const long rows = settings.rows / 2;
  const auto plain = [&](std::string_view what, const std::function<double()>& rate) {
    rig.reset();
    post(rig.host.sql(), 1, rows);
    rig.settle();
    report(what, rate());
    rig.verify(rows);
  };
  const auto replay = [&](const Lines& words) {
    return static_cast<double>(rows) / timed([&] { must(ConfigFile(rig.yaml()), words); });
  };
  plain("the plain backlog", [&] { return rig.drain(rig.yaml(), rows); });
  plain("replay", [&] { return replay({"replay"}); });
  rig.weekly.sql()("DELETE FROM weekly_diary");
  report("a rewind", replay({"replay", "--since", "1h"}));
  rig.verify(rows);
  plain("a destination 5 ms away", [&] {
    const Proxy far(rig.weekly.user(), 5ms);
    return rig.drain(replaced(rig.yaml(), server_yaml("weekly", rig.weekly.user()),
                              server_yaml("weekly", far.login())),
                     rows);
  });
  own_tables(rig, rows);
  many_queues(rig, rows);
  bad_rows(rig, rows);
}

}  // namespace weeklyd::test

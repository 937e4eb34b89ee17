// Backlogs of other shapes, each beside the plain one.

#include <algorithm>

#include "bench/own_tables.h"
#include "bench/scenarios.h"
#include "core/text.h"

namespace weeklyd::test {
namespace {

void report(std::string_view what, double rate, std::string_view more = "") {
  fmt::print("  {:<34}{:>8.0f} rows/s{}\n", what, rate, more);
}

std::string title_sql(long n) { return '\'' + replaced(Diary{n}.title(), "'", "") + '\''; }

void own_tables(Rig& rig, long rows) {
  const auto measure = [&](std::string_view what, long count, const OwnTables& tables) {
    const double rate = tables.rate(rig, count);
    report(what, rate, fmt::format(", peak memory {} MiB", rig.peak_memory >> 20U));
  };
  Lines wide;
  for (int i = 1; i < 30; ++i)
    wide.push_back(fmt::format("c{} {}", i,
                               i % 3 == 0   ? "VARCHAR(40)"
                               : i % 3 == 1 ? "INT"
                                            : "DATETIME"));
  const auto wide_row = [](long n) {
    Lines values;
    for (int i = 1; i < 30; ++i)
      values.push_back(i % 3 == 2 ? "'2027-01-01 00:00:01'" : fmt::format("'{}'", n * i));
    return join(values, ",");
  };
  measure("30 columns", rows / 2, {wide, wide_row});
  measure("updates of one key", rows,
          {{"version INT NOT NULL", "title VARCHAR(255)"},
           [](long n) { return fmt::format("{}, {}", n, title_sql(n)); },
           [](long) { return 0; }});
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
  own_tables(rig, rows);
  many_queues(rig, rows);
}

void untuned(const Settings& settings) {
  const auto scattered = [](long n) { return n * 1'103'515'245 % 2'147'483'647; };
  const auto three_numbers = [&](long n) {
    return fmt::format("{}, {}, {}", scattered(n + 7) % 99'991, n % 13, title_sql(n));
  };
  const auto mostly_null = [](long n) {
    Lines values;
    for (long i = 0; i < 8; ++i)
      values.push_back((n + i) % 5 == 0 ? std::to_string(n % 28 + 1) : "NULL");
    return join(values, ",") +
           (n % 4 == 0 ? ", NULL" : fmt::format(", RANDOM_BYTES({})", n % 400 + 1));
  };
  const Lines columns = {"a INT", "b INT", "title VARCHAR(100)"};
  const std::vector<std::pair<std::string, OwnTables>> all = {
      {"random keys, three more indexes",
       {columns, three_numbers, scattered, ", KEY (a), KEY (b, a), KEY (title)"}},
      {"a gap after every third ID", {.columns = columns, .values = three_numbers, .gaps = true}},
      {"many NULLs and a BLOB",
       {{"a INT", "b BIGINT", "c DECIMAL(9,2)", "d DOUBLE", "e VARCHAR(9)", "f TINYINT",
         "g CHAR(2)", "h INT", "body BLOB"},
        mostly_null}}};
  Rig rig(Engine::InnoDb);
  for (const auto& [name, tables] : all) {
    for (const long count : {1000L, settings.rows}) {
      std::vector<std::pair<std::string, Contender>> contenders = {
          {fmt::format("{}, {} rows", name, count),
           [&](long) { return tables.rate(rig, count, program()); }}};
      if (!settings.against.empty())
        contenders.emplace_back(settings.against,
                                [&](long) { return tables.rate(rig, count, settings.against); });
      compare(contenders, settings);
    }
  }
}

}  // namespace weeklyd::test

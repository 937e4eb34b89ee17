// Backlogs with bad rows, beside a clean one.

#include "bench/scenarios.h"

namespace weeklyd::test {
namespace {

/// `column` is put into the destination, and `spoil` makes a row that it refuses.
struct Fault {
  std::string column;
  std::string spoil;
};

const Fault kTooLarge = {"version SMALLINT UNSIGNED NOT NULL", "version = 1000000"};

/// Returns how many of the rows are bad: about one in `one_in`, at random.
long post_with(Rig& rig, const Fault& fault, long rows, long one_in) {
  rig.reset();
  rig.weekly.sql()("ALTER TABLE weekly_diary MODIFY {}", fault.column);
  rig.tables_are_new();
  Sql& queue = rig.host.sql();
  queue.rows(
      "CREATE TABLE staged SELECT diary_id, member_id, title, posted_at, version, deleted FROM "
      "diary_queue");
  post(queue, 1, rows, "staged");
  const std::string bad = fmt::format("CRC32(diary_id) % {} = 0", one_in);
  queue("UPDATE staged SET {} WHERE {}", fault.spoil, bad);
  queue.rows(
      "INSERT INTO diary_queue (diary_id, member_id, title, posted_at, version, deleted) SELECT * "
      "FROM staged");
  rig.settle();
  return queue.count("staged WHERE " + bad);
}

void verify(Rig& rig, long rows, long bad, long one_in) {
  const std::string good = fmt::format("staged WHERE CRC32(diary_id) % {} > 0", one_in);
  if (rig.host.dead_letters() != bad || rig.weekly.sql().count("weekly_diary") != rows - bad ||
      diaries_in(rig.weekly.sql()) != diaries_in(rig.host.sql(), good))
    throw std::runtime_error("rows are missing");
}

double rate_with(Rig& rig, const Fault& fault, long rows) {
  const long bad = post_with(rig, fault, rows, 100);
  const double rate = rig.drain(rig.yaml(), rows);
  verify(rig, rows, bad, 100);
  return rate;
}

double accepting_rate(Rig& rig, long rows) {
  post_with(rig, kTooLarge, rows, 1);
  const ConfigFile config(rig.yaml());
  const double seconds = timed([&] { config.run({"replay", "--accept-dead"}); });
  verify(rig, rows, rows, 1);
  return static_cast<double>(rows) / seconds;
}

}  // namespace

void bad_rows(const Settings& settings) {
  Rig rig(best_engine());
  const Fault by_constraint = {"version INT UNSIGNED NOT NULL CHECK (version < 9)", "version = 9"};
  compare(
      {{"no bad rows", [&](long rows) { return rig.diary_rate(rows / 2, rig.yaml()); }},
       {"1% out of range", [&](long rows) { return rate_with(rig, kTooLarge, rows / 2); }},
       {"1% against a CHECK", [&](long rows) { return rate_with(rig, by_constraint, rows / 2); }},
       {"replay --accept-dead, all bad, 1/5 of the rows",
        [&](long rows) { return accepting_rate(rig, rows / 10); }}},
      settings);
}

}  // namespace weeklyd::test

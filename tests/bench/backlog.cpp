// A backlog through weeklyd, through its rivals, and through each server alone.

#include "bench/scenarios.h"
#include "support/usual_worker.h"

namespace weeklyd::test {
namespace {

double weeklyd_rate(Rig& rig, long rows, const std::string& keys) {
  const double rate = rig.diary_rate(rows, rig.yaml(keys));
  if (keys.empty())
    fmt::print("  a run of weeklyd, in {} MiB: {}\n", rig.peak_memory >> 20U, rig.profile);
  return rate;
}

double two_tables_rate(Rig& rig, long rows) {
  rig.reset();
  rig.host.create_shipped("second");
  post(rig.host.sql(), 1, rows / 2);
  post(rig.host.sql(), rows / 2 + 1, rows, "second");
  const double rate = rig.drain(replaced(rig.yaml(), "}]", "}, {server: queue, table: second}]"),
                                rows, {"diary_queue", "second"});
  rig.verify(rows);
  return rate;
}

double usual_rate(Rig& rig, long rows, int threads) {
  rig.reset();
  post(rig.host.sql(), 1, rows);
  std::optional<UsualWorker> worker;
  const double seconds = timed([&] {
    worker.emplace(rig.host.login(), rig.weekly.user(), threads);
    rig.await_drained();
  });
  worker.reset();
  rig.verify(rows);
  return static_cast<double>(rows) / seconds;
}

/// It reads and deletes as fast as can be, with no guard and no destination.
double queue_limit(Rig& rig, long rows) {
  rig.reset();
  post(rig.host.sql(), 1, rows);
  Sql& queue = rig.host.sql();
  return static_cast<double>(rows) / timed([&] {
           for (long left = rows; left > 0; left -= 100'000) {
             queue.discard("SELECT * FROM diary_queue LIMIT 100000");
             for (int batch = 0; batch < 10; ++batch)
               queue("DELETE FROM diary_queue WHERE diary_id > 0 LIMIT 10000");
           }
         });
}

/// pt-archiver cannot carry Japanese in bulk mode, so here both get ASCII titles of the same size.
double ascii_rate(Rig& rig, long rows, bool by_archiver) {
  rig.reset();
  post(rig.host.sql(), 1, rows);
  const std::string columns = "diary_id, member_id, title, posted_at, version, deleted";
  const std::string sum =
      fmt::format("SELECT COUNT(*), SUM(CRC32(CONCAT_WS(',', {}))) FROM ", columns);
  rig.host.sql()("UPDATE diary_queue SET title = LEFT(SHA2(title, 256), 60)");
  const std::string queued = rig.host.sql().value(sum + "diary_queue");
  const auto dsn = [](const Login& login, const char* table) {
    return fmt::format("S={},u=root,D=diary,t={},L=1", login.socket, table);
  };
  const auto archive = [&] {
    const Outcome outcome =
        execute({"pt-archiver", "--source", dsn(rig.host.server().root(), "diary_queue"), "--dest",
                 dsn(rig.weekly.root(), "weekly_diary"), "--columns", replaced(columns, " ", ""),
                 "--where", "1", "--limit", "8000", "--commit-each", "--bulk-insert",
                 "--bulk-delete", "--replace", "--no-check-columns", "--no-check-charset",
                 "--no-safe-auto-increment", "--no-version-check"},
                {{"TZ", "UTC"}});
    if (outcome.status != 0) throw std::runtime_error("pt-archiver failed: " + outcome.output);
  };
  const double rate =
      by_archiver ? static_cast<double>(rows) / timed(archive) : rig.drain(rig.yaml(), rows);
  if (rig.weekly.sql().value(sum + "weekly_diary") != queued)
    throw std::runtime_error("the rows have changed");
  return rate;
}

}  // namespace

void backlog(const Settings& settings) {
  if (!has_real_q4m()) return;
  Rig rig(Engine::Q4m);
  const int threads =
      best_thread_count([&](int count) { return usual_rate(rig, settings.rows / 25, count); });
  compare(
      {{"weeklyd, Q4M", [&](long rows) { return weeklyd_rate(rig, rows, ""); }},
       {"weeklyd, journal off", [&](long rows) { return weeklyd_rate(rig, rows, "journal: off"); }},
       {"weeklyd, two queue tables", [&](long rows) { return two_tables_rate(rig, rows); }},
       {fmt::format("the usual worker, {} threads, 1/10 of the rows", threads),
        [&](long rows) { return usual_rate(rig, rows / 10, threads); }},
       {"the queue alone", [&](long rows) { return queue_limit(rig, rows); }},
       {"the destination alone", [&](long rows) { return rig.destination_limit(rows); }}},
      settings);
}

void builds(const Settings& settings) {
  if (settings.against.empty()) return fmt::print("  it needs --against\n");
  for (const Engine engine : {Engine::InnoDb, Engine::Q4m}) {
    if (engine == Engine::Q4m && !has_real_q4m()) continue;
    Rig rig(engine);
    compare({{engine == Engine::Q4m ? "weeklyd, Q4M" : "weeklyd, InnoDB",
              [&](long rows) { return rig.diary_rate(rows, rig.yaml(), in_our_place(program())); }},
             {settings.against,
              [&](long rows) {
                return rig.diary_rate(rows, rig.yaml(), in_our_place(settings.against));
              }}},
            settings);
  }
}

void innodb_backlog(const Settings& settings) {
  Rig rig(Engine::InnoDb);
  compare(
      {{"weeklyd, InnoDB, ASCII titles", [&](long rows) { return ascii_rate(rig, rows, false); }},
       {"pt-archiver, ASCII titles", [&](long rows) { return ascii_rate(rig, rows, true); }},
       {"weeklyd, Japanese titles", [&](long rows) { return weeklyd_rate(rig, rows, ""); }}},
      settings);
}

}  // namespace weeklyd::test

// Rows that are shaped on their way, and an outbox with a UUID key.

#include <nlohmann/json.hpp>

#include "bench/scenarios.h"
#include "core/text.h"
#include "support/events.h"
#include "support/usual_worker.h"

namespace weeklyd::test {
namespace {

constexpr long kEpoch = 1'798'000'000;

/// The text has no backslash.
std::string literal(const std::string& text) { return '\'' + replaced(text, "'", "''") + '\''; }

/// The JSON recipe's tables. Every other row is a photo, and each has three fields.
std::string post_events(Rig& rig, long rows) {
  rig.clear();
  const std::string yaml = create_event_tables(rig.host, rig.weekly);
  rig.weekly.sql().load(read_file(source_path("sql/checkpoints.sql")));
  rig.tables_are_new();
  for (long first = 1; first <= rows; first += 5000) {
    Lines values;
    for (const Diary& diary : diaries(first, std::min(rows, first + 4999))) {
      const nlohmann::json payload =
          diary.id % 2 == 1
              ? nlohmann::json{{"id", diary.id},
                               {"title", diary.title()},
                               {"time", kEpoch + diary.id}}
              : nlohmann::json{{"id", diary.id},
                               {"diary", diary.id - 1},
                               {"url", fmt::format("https://example.com/{}.jpg", diary.id)}};
      values.push_back(fmt::format("('{}', {})", diary.id % 2 == 1 ? "diary" : "photo",
                                   literal(payload.dump())));
    }
    rig.host.sql()("INSERT INTO events (kind, payload) VALUES {}", join(values, ","));
  }
  return yaml;
}

void verify_events(Rig& rig, long rows) {
  Lines titles;
  for (const Diary& diary : diaries(1, rows)) {
    if (diary.id % 2 == 1) titles.push_back(fmt::format("{}|{}", diary.id, diary.title()));
  }
  Sql& weekly = rig.weekly.sql();
  if (weekly("SELECT diary_id, title FROM diary WHERE source = 'web' AND UNIX_TIMESTAMP(posted_at) "
             "= {} + diary_id ORDER BY 1",
             kEpoch) != titles ||
      weekly.count("photo WHERE diary_id = photo_id - 1 AND url = CONCAT('https://example.com/', "
                   "photo_id, '.jpg')") != rows / 2)
    throw std::runtime_error("the destination does not have exactly the events that were queued");
}

void upsert_event(Sql& queue, Sql& destination) {
  const std::string row = queue.value("SELECT kind, payload FROM events");
  const auto event = nlohmann::json::parse(row.substr(row.find('|') + 1));
  if (row.starts_with("diary")) {
    destination(
        "INSERT INTO diary VALUES ({}, {}, FROM_UNIXTIME({}), 'web') ON DUPLICATE KEY UPDATE title "
        "= VALUES(title)",
        event["id"].get<long>(), literal(event["title"]), event["time"].get<long>());
  } else {
    destination(
        "INSERT INTO photo VALUES ({}, {}, {}) ON DUPLICATE KEY UPDATE diary_id = "
        "VALUES(diary_id), url = VALUES(url)",
        event["id"].get<long>(), event["diary"].get<long>(), literal(event["url"]));
  }
}

double usual_rate(Rig& rig, long rows, int threads) {
  post_events(rig, rows);
  std::optional<UsualWorker> worker;
  const double seconds = timed([&] {
    worker.emplace(rig.host.login(), rig.weekly.user(), threads,
                   UsualWorker::Job{"events", upsert_event});
    rig.await_drained("events");
  });
  worker.reset();
  verify_events(rig, rows);
  return static_cast<double>(rows) / seconds;
}

double shaped_rate(Rig& rig, long rows, bool with_trigger) {
  const std::string yaml = post_events(rig, rows);
  if (with_trigger) rig.weekly.sql()("CREATE TRIGGER t AFTER DELETE ON photo FOR EACH ROW DO 0");
  const double rate = rig.drain(yaml, rows, {"events"});
  if (!with_trigger)
    fmt::print("  a run of weeklyd, in {} MiB: {}\n", rig.peak_memory >> 20, rig.profile);
  verify_events(rig, rows);
  return rate;
}

double innodb_rate(Rig& rig, long rows, bool by_uuid) {
  rig.reset();
  post(rig.host.sql(), 1, rows);
  if (by_uuid) {
    rig.host.sql()(
        "ALTER TABLE diary_queue ADD uuid CHAR(36) CHARSET ascii;"
        "UPDATE diary_queue SET uuid = INSERT(INSERT(INSERT(INSERT(MD5(queue_id), 21, 0, '-'), 17, "
        "0, '-'), 13, 0, '-'), 9, 0, '-'),"
        " enqueued_at = NOW() - INTERVAL 1 HOUR + INTERVAL queue_id * 100 MICROSECOND;"
        "ALTER TABLE diary_queue DROP queue_id, ADD PRIMARY KEY (uuid), ADD INDEX (enqueued_at)");
  }
  const double rate = rig.drain(
      by_uuid ? replaced(rig.yaml(), "{server: queue,", "{server: queue, order_by: enqueued_at,")
              : rig.yaml(),
      rows);
  if (by_uuid)
    fmt::print("  a run of the outbox, in {} MiB: {}\n", rig.peak_memory >> 20, rig.profile);
  rig.verify(rows);
  return rate;
}

}  // namespace

void events(const Settings& settings) {
  if (!has_real_q4m()) return;
  Rig rig(Engine::Q4m);
  const int threads =
      best_thread_count([&](int count) { return usual_rate(rig, settings.rows / 25, count); });
  compare({{"weeklyd, three JSON fields into two tables",
            [&](long rows) { return shaped_rate(rig, rows, false); }},
           {"weeklyd, with a trigger, 1/5 of the rows",
            [&](long rows) { return shaped_rate(rig, rows / 5, true); }},
           {fmt::format("the usual worker, {} threads, 1/10 of the rows", threads),
            [&](long rows) { return usual_rate(rig, rows / 10, threads); }}},
          settings);
}

void outbox(const Settings& settings) {
  Rig rig(Engine::InnoDb);
  compare({{"weeklyd, an outbox with a random UUID key",
            [&](long rows) { return innodb_rate(rig, rows, true); }},
           {"weeklyd, InnoDB", [&](long rows) { return innodb_rate(rig, rows, false); }}},
          settings);
}

}  // namespace weeklyd::test

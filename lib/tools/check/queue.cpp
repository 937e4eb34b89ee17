#include "tools/check/parts.h"

#include <fmt/core.h>

#include "deliver/journal/limits.h"
#include "deliver/journal/payload.h"
#include "mysql/client/data_disk.h"
#include "mysql/queue/queue.h"
#include "mysql/store/journal_store.h"

namespace weeklyd::check {
namespace {

void check_journal(mysql::Connection& connection, const config::Journal& limits, Section& section) {
  Section heads;
  check_own_tables(connection, mysql::journal_head_tables(), heads);
  for (mysql::Finding& finding : heads.findings) {
    section.warn(
        finding.problem +
            "; without that table, the journal cannot notice lost entries or a new destination",
        std::move(finding.fix));
  }
  const auto space = mysql::DataDisk(connection).space();
  if (!space) {
    section.note(
        "its server's disk cannot be seen from here, so for a daemon that runs here only "
        "'max_size' keeps the journal from filling it");
  } else if (deliver::room_on(*space, limits, 0) != deliver::Room::Plenty) {
    section.warn(
        fmt::format("its server's disk has {} MiB free, which is near or below 'min_free', {} MiB, "
                    "so the journal is short of room",
                    space->available / kMiB, deliver::min_free(limits, *space) / kMiB));
  }
}

void check_foreign_keys(const mysql::Queue& queue, const config::Queue& config, Section& section) {
  const Sight sight = sight_of(queue.connection());
  if (sight == Sight::Server && !queue.is_view()) return;
  section.note(
      fmt::format(
          "{}, and draining would follow one that cascades from the queue; this must find no row{}",
          queue.is_view()            ? "the foreign keys to a view's table cannot be seen"
          : sight == Sight::Database ? "this user cannot see the foreign keys of other databases"
                                     : "this user cannot see the foreign keys of other tables",
          queue.is_view() ? ", with that table's name in it" : ""),
      mysql::cascades_sql(config.table) + ';');
}

}  // namespace

bool check_beside_queue(mysql::Connection& connection, const config::Pipeline& pipeline,
                        const config::Queue& queue, Section& section) {
  const bool granted = check_grants(connection, queue_need(queue), section);
  for (const auto& tables : mysql::tables_beside_queue(pipeline))
    check_own_tables(connection, tables, section);
  if (pipeline.journal) check_journal(connection, *pipeline.journal, section);
  return granted;
}

void check_queue(mysql::Queue& queue, const config::Queue& config, Section& section) {
  const bool q4m = queue.is_q4m();
  section.summary = q4m ? "Q4M" : "InnoDB";
  queue.rehearse_read();
  queue.rehearse_removal();
  try {
    queue.rehearse_wait();
  } catch (const Error& error) {
    section.error(fmt::format("Q4M's functions are not installed: {}", error.what()),
                  "CREATE FUNCTION queue_wait RETURNS INT SONAME 'libqueue_engine.so';\n"
                  "CREATE FUNCTION queue_abort RETURNS INT SONAME 'libqueue_engine.so';");
  }
  if (const std::string fix = queue.missing_index(); !fix.empty())
    section.warn("no index has its rows in the order of 'order_by', so each read sorts them all",
                 fix);
  if (!q4m) check_foreign_keys(queue, config, section);
  if (q4m && setting(queue.connection(), "queue_use_concurrent_compaction") == "0") {
    section.warn("producers will stall for seconds while Q4M compacts a long queue",
                 "-- In the option file, then restart: queue_use_concurrent_compaction = 1");
  }
  const auto interval = setting(queue.connection(), "queue_concurrent_compaction_interval");
  if (q4m && interval.and_then(parse_number<std::size_t>) > 128 * kKiB) {
    section.warn(
        "a busy producer will fall behind while Q4M compacts a long queue",
        "SET GLOBAL queue_concurrent_compaction_interval = 65536; -- And in the option file.");
  }
  const auto enqueued_at = queue.shape().enqueued_at;
  if (!enqueued_at) {
    section.summary += "; with no enqueued_at column, its lag is a lower bound";
  } else if (const Column& column = queue.columns()[*enqueued_at];
             !mysql::can_hold_enqueue_time(column.type)) {
    section.warn(
        fmt::format("column {} is {}, so the lag is only a lower bound; name a TIMESTAMP column in "
                    "'enqueued_at'",
                    column.name, column.type.declared));
  }
}

std::optional<Columns> columns_owed(mysql::Connection& connection, const config::Queue& queue) {
  const auto journal = mysql::open_journal(connection, queue.table.name);
  const auto state = journal->exists() ? journal->read_state() : std::nullopt;
  if (!state || !state->cursor || state->was_off) return std::nullopt;
  const deliver::EntryRows owed = read_after(*journal, {.seq = *state->cursor}, 1);
  if (owed.entries.empty() || owed.damaged) return std::nullopt;
  return owed.rows.columns();
}

}  // namespace weeklyd::check

#pragma once

#include <deque>
#include <map>

#include "core/units.h"
#include "sim/observer.h"
#include "sim/session.h"

namespace weeklyd::sim {

/// All that a queue's server keeps on its disk, so that a copy is a backup.
struct QueueData {
  struct StoredEntry {
    deliver::Entry entry;
    std::string payload;
  };

  struct StoredLetter {
    Row row;
    deliver::Retry retry;
    TimePoint failed_at;
    unsigned code;
    std::string payload;
  };

  std::deque<Row> rows;
  std::shared_ptr<const Columns> columns = make_columns(false);
  std::optional<TimePoint> paused_at;

  bool has_journal = false;
  std::map<std::uint64_t, StoredEntry> entries;
  std::optional<deliver::JournalState> state;
  std::optional<deliver::JournalHead> head;

  std::map<std::uint64_t, StoredLetter> letters;
  std::uint64_t last_letter = 0;
};

struct QueueMachine : Machine {
  using Machine::Machine;

  /// Q4M wakes a waiter, and can name a row only by its values. InnoDB is polled, and has a key.
  bool is_q4m = true;
  std::size_t removal_limit = 10'000;
  QueueData data;
  std::shared_ptr<Link> lock;
  TimePoint locked_at{};  ///< When `lock` last changed hands.
  std::shared_ptr<Link> claim;

  std::uint64_t disk_free = 50'000 * kMiB;
  bool disk_visible = true;
  bool logs_writes = false;
  std::uint64_t free_in_file = 0;
  bool state_refused = false;  ///< The last write of the journal's state was.
};

/// Borrows all but `on_wait`.
std::unique_ptr<deliver::QueueServer> connect(QueueMachine& machine,
                                              const deliver::OnWait& on_wait);
std::unique_ptr<deliver::JournalStore> make_journal_store(QueueMachine& machine,
                                                          FakeSession& session);
std::unique_ptr<deliver::DeadLetterStore> make_letter_store(QueueMachine& machine,
                                                            FakeSession& session);

}  // namespace weeklyd::sim

#pragma once

#include "config/config.h"
#include "deliver/journal/rewind.h"
#include "deliver/journal/room.h"
#include "mysql/client/data_disk.h"
#include "mysql/store/journal.h"

namespace weeklyd::deliver {

/// What a consumer remembers for its Archive across reconnections.
struct ArchiveMemory {
  std::uint64_t credit = 0;  ///< See JournalFile.
  TimePoint full_until{};    ///< The server has said that it is full, and is believed until then.
  bool short_of_room = false;
  bool blocked = false;  ///< The last entry was not written, because of somebody's lock.
  /// The token of a hole that a full disk kept out of the state, and of the entry before it.
  std::optional<std::pair<std::string, std::string>> unsaved_hole{};
  TimePoint quiet_until{};  ///< A journal that keeps running out of room says so only now and then.
  std::string logged_lack{};  ///< Of a safeguard.
};

/// A queue's journal and its state, kept within their limits, for the holder of the queue's lock.
/// Borrows `connection` and `memory`.
class Archive {
 public:
  /// Creates the tables and the queue's identity if need be. `label` is for the log.
  Archive(mysql::Connection& connection, const std::string& queue_table, config::Journal limits,
          std::string label, ArchiveMemory& memory);

  /// For a pipeline with no journal: one step of removing what an earlier one left. Once rows go
  /// unrecorded, to deliver the old entries again could undo them. Returns whether more is left.
  static bool discard(mysql::Connection& connection, const std::string& queue_table);

  [[nodiscard]] const mysql::JournalState& state() const { return state_; }
  [[nodiscard]] const mysql::Entry& head() const { return head_; }
  /// Whether the last commit that the server has a record of, as an entry or a hole, is `token`.
  [[nodiscard]] bool ends_with(const std::string& token) const {
    return head_.token == token || (state_.hole == token && !memory_.unsaved_hole);
  }
  [[nodiscard]] JournalView view();
  /// The entry at the cursor.
  [[nodiscard]] const mysql::Entry& rewound() const { return rewound_; }
  /// The next entries that a rewind owes.
  std::optional<mysql::Stretch> read_owed(std::size_t rows) {
    return journal_.read_after(rewound_, rows);
  }

  /// The table that the entries went to; empty if that is not known.
  [[nodiscard]] const std::string& destination() const { return record_.destination_table; }
  void set_destination(const std::string& table);
  /// For a new destination, which is not to get the entries so far: reports them as a gap.
  void start_at_end(const std::string& table);

  void apply(const Decision& decision);
  /// Lowers the cursor to before the entries of the last `age`.
  /// `order_matters` if no version keeps an older row from replacing a newer.
  void rewind_by(Duration age, bool order_matters);
  /// The destination has the checkpoint that follows a time with `journal: off`.
  void turned_on();
  /// Raises it, since `entry` has been delivered again. At the head, the rewind ends.
  void advance_to(const mysql::Entry& entry);
  void add_gap(mysql::Gap gap);
  /// Returns whether it could be stored.
  bool note_trouble();
  /// Reads the state again, and notices entries that have been lost.
  void reload();

  /// If the entry has no room, or is refused, records a hole instead.
  void append(mysql::Entry entry, const mysql::Payload& rows);
  /// Whether entries have been left out, and one would now be taken. Cheap to call often.
  bool hole_can_end();
  /// Cheap to call often.
  void trim();

 private:
  /// Notices entries that somebody else has removed from either end, so that they are a gap.
  void notice_losses();
  void write_record();
  /// Runs `write`, which delivery can do without. Returns the error if the server refuses it.
  std::optional<Error> attempt(const std::function<void()>& write);
  [[nodiscard]] Room room_for(std::uint64_t bytes) const;
  /// Returns whether an entry of `bytes` may be written.
  bool make_room(std::uint64_t bytes);
  /// Waits a moment for the server to free what has been trimmed. Returns whether that is enough.
  bool await_purge(JournalFile file, std::uint64_t bytes);
  void set_hole(const std::optional<std::string>& token);
  /// Returns whether it removed anything. A refusal or a lock only puts it off.
  bool trim_step(const config::Journal& limits);
  [[nodiscard]] std::uint64_t live_bytes() const {
    return head_.total_bytes - state_.trimmed.total_bytes;
  }

  mysql::Connection& connection_;
  mysql::Journal journal_;
  mysql::JournalStateRow row_;
  mysql::JournalHeadRow head_row_;
  mysql::DataDisk disk_;
  config::Journal limits_;
  std::string label_;
  ArchiveMemory& memory_;
  mysql::JournalState state_;
  mysql::JournalHead record_;
  bool recording_ = true;  ///< False if `head_row_` cannot be written.
  bool hole_logged_ = true;
  mysql::Entry head_;
  mysql::Entry rewound_;
  TimePoint next_trim_;
  TimePoint next_hole_test_;
  TimePoint trim_blocked_until_;
  TimePoint recorded_at_;
};

}  // namespace weeklyd::deliver

#pragma once

#include "deliver/connections.h"
#include "deliver/journal/limits.h"
#include "deliver/journal/payload.h"
#include "deliver/journal/rewind.h"

namespace weeklyd::deliver {

/// The half of a journal that is on the queue's server: its entries and its state. A write that
/// delivery can do without is left out if the server refuses it. Borrows its arguments.
class Entries {
 public:
  Entries(Env& env, const config::Journal& limits, Connections& connections, const Log& log)
      : env_(env), limits_(limits), connections_(connections), log_(log) {}

  /// For a pipeline with no journal: one step of removing what an earlier one left. Once rows go
  /// unrecorded, to deliver the old entries again could undo them. Returns whether more is left.
  static bool discard(JournalStore& store);

  /// Call it first, with each new session. Creates the tables and the queue's identity if need be.
  void load();
  /// Reads the state again, and notices entries that have been lost.
  void reload();

  [[nodiscard]] const JournalState& state() const { return state_; }
  [[nodiscard]] const Entry& head() const { return head_; }
  /// The entry at the cursor.
  [[nodiscard]] const Entry& rewound() const { return rewound_; }
  /// Whether the last commit that the server has a record of, as an entry or a hole, is `token`.
  [[nodiscard]] bool ends_with(const std::string& token) const {
    return head_.token == token || (state_.hole == token && !unsaved_hole_);
  }
  [[nodiscard]] JournalView view();
  /// The table that the entries went to; empty if that is not known.
  [[nodiscard]] const std::string& destination() const { return record_.destination_table; }

  void set_destination(const std::string& table);
  /// For a new destination, which is not to get the entries so far: reports them as a gap.
  void start_at_end(const std::string& table);
  /// The destination has the checkpoint that follows a time with `journal: off`.
  void turned_on();
  void apply(const Decision& decision);
  void add_gap(Gap gap);
  /// Returns whether it could be stored.
  bool note_trouble();

  /// If that entry is gone, only its number is known.
  Entry find(std::uint64_t seq) {
    return seq == state_.trimmed.seq ? state_.trimmed : store().find(seq).value_or(Entry{seq});
  }
  /// See read_after().
  EntryRows read(const Entry& previous, std::size_t rows) {
    return read_after(store(), previous, rows);
  }
  /// Of the last commit; none if it has no entry.
  RowBuffer last_rows() {
    return read_after(store(), {.seq = head_.seq - (state_.hole ? 0 : 1)}, 1).rows;
  }
  /// Raises the cursor, since `entry` has been delivered again. At the head, the rewind ends.
  void advance_to(const Entry& entry);

  /// `entry` gives the tokens. If it has no room, or is refused, this records a hole instead.
  void append(Entry entry, const Payload& payload);
  /// Whether entries have been left out, and one would now be taken. Cheap to call often.
  bool hole_can_end();
  /// Cheap to call often.
  void trim();

 private:
  JournalStore& store() { return connections_.queue_server().journal(); }
  void start_over(JournalState state);
  /// Notices entries that somebody else has removed from either end, so that they are a gap.
  void notice_losses();
  void write_record();
  void set_cursor(std::optional<std::uint64_t> cursor);
  void set_hole(const std::optional<std::string>& token);
  /// Runs `write`, and returns the error if the server refuses it.
  std::optional<Error> attempt(const std::function<void()>& write);
  std::optional<Error> rehearse_append();

  [[nodiscard]] Room room_for(std::uint64_t bytes);
  /// Returns whether an entry of `bytes` may be written.
  bool make_room(std::uint64_t bytes);
  /// Waits a moment for the server to free what has been trimmed. Returns whether that is enough.
  bool await_purge(JournalFile file, std::uint64_t bytes);
  /// Returns whether it removed anything. A refusal or a lock only puts it off.
  bool trim_step(const config::Journal& limits);
  [[nodiscard]] std::uint64_t live_bytes() const {
    return head_.total_bytes - state_.trimmed.total_bytes;
  }

  Env& env_;
  const config::Journal& limits_;
  Connections& connections_;
  const Log& log_;

  JournalState state_;
  Entry head_;
  Entry rewound_;
  JournalHead record_;
  bool recording_ = true;  ///< False if `record_` cannot be written.
  TimePoint recorded_at_;
  std::uint64_t lost_to_ = 0;   ///< The last entry whose loss was logged.
  std::string started_at_end_;  ///< The last table for which that was logged.
  std::string logged_lack_;     ///< Of a safeguard.

  bool blocked_ = false;  ///< The last entry or hole was not written, because of somebody's lock.
  /// The token of a hole that a full disk kept out of the state, and of the entry before it.
  std::optional<std::pair<std::string, std::string>> unsaved_hole_;
  bool hole_logged_ = true;
  TimePoint quiet_until_;  ///< A journal that keeps running out of room says so only now and then.
  TimePoint next_hole_test_;

  std::uint64_t credit_ = 0;  ///< See JournalFile.
  TimePoint full_until_;      ///< The server has said that it is full, and is believed until then.
  bool short_of_room_ = false;
  TimePoint next_trim_;
  TimePoint trim_blocked_until_;
};

}  // namespace weeklyd::deliver

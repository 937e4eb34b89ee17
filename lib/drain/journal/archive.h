#pragma once

#include "config/config.h"
#include "drain/journal/rewind.h"
#include "store/journal.h"

namespace weeklyd::drain {

/// A queue's journal and its state, kept within their limits, for the holder of the queue's lock.
/// Borrows `connection`.
class Archive {
 public:
  /// Creates the tables and the queue's identity if need be. `label` is for the log.
  Archive(db::Connection& connection, const std::string& queue_table, config::Journal limits,
          std::string label);

  /// For a pipeline with no journal: one step of removing what an earlier one left. Once rows go
  /// unrecorded, to deliver the old entries again could undo them. Returns whether more is left.
  static bool discard(db::Connection& connection, const std::string& queue_table);

  [[nodiscard]] const store::JournalState& state() const { return state_; }
  [[nodiscard]] const store::Entry& head() const { return head_; }
  [[nodiscard]] JournalView view();
  /// The entry at the cursor.
  [[nodiscard]] const store::Entry& rewound() const { return rewound_; }
  /// The next entries that a rewind owes.
  std::optional<store::Stretch> read_owed(std::size_t rows) {
    return journal_.read_after(rewound_, rows);
  }

  void apply(const Decision& decision);
  /// Lowers the cursor to before the entries of the last `age`.
  /// `order_matters` if no version keeps an older row from replacing a newer.
  void rewind_by(Duration age, bool order_matters);
  /// The destination has the checkpoint that follows a time with `journal: off`.
  void turned_on();
  /// Raises it, since `entry` has been delivered again. At the head, the rewind ends.
  void advance_to(const store::Entry& entry);
  void add_gap(store::Gap gap);
  void note_trouble();

  /// If there is no room for the entry, even at the cost of older ones, records a hole instead.
  void append(store::Entry entry, const store::Payload& rows);
  /// Cheap to call often.
  void trim();

 private:
  void reload();
  /// Returns false if `write` met a full disk.
  template <typename Write>
  bool fits(Write write);
  void set_hole(const std::optional<std::string>& token);
  bool trim_step(const config::Journal& limits);

  db::Connection& connection_;
  store::Journal journal_;
  store::JournalStateRow row_;
  config::Journal limits_;
  std::string label_;
  store::JournalState state_;
  store::Entry head_;
  store::Entry rewound_;
  TimePoint next_trim_;
};

}  // namespace weeklyd::drain

#include "deliver/journal/journal_source.h"

namespace weeklyd::deliver {
namespace {

/// The rows of some entries, from a position on: what a rewind and a fill have in common.
class EntrySource : public Source {
 public:
  Rows read(const Preview& /*preview*/) override {
    if (!owed_) read_entries();
    return Rows(owed_->rows).drop(done_);
  }

  Writer& writer() override { return *writer_; }

  void announce(const std::string& pace) override { reporter_.rewinding(rows_left(), pace); }

 protected:
  EntrySource(Journal& journal, DeadLetters& letters, Tables& tables, Reporter& reporter,
              std::size_t rows, Entry start)
      : journal_(journal),
        letters_(letters),
        tables_(tables),
        reporter_(reporter),
        wanted_(rows),
        start_(std::move(start)) {}

  /// Sets `owed_` and `done_`, and `writer_` if any row is left.
  virtual void read_entries() = 0;

  /// Reports a hole that is about to be passed, before any checkpoint claims that it is. Returns
  /// whether there is one.
  bool report_hole() {
    const Entry& first = owed_->entries[0];
    const bool hole = first.follows_hole(start_);
    if (owed_->damaged) reporter_.damaged_entry(first.seq);
    if (!owed_->damaged && !hole) return false;
    journal_.entries().add_gap(
        {start_.seq > 0 || hole ? start_.written_at : first.written_at, first.written_at});
    return true;
  }

  /// Counts the next row as done if an operator has skipped it, and returns whether that is so.
  bool pass_skipped_row() {
    if (!letters_.pass_skipped(tables_, Rows(owed_->rows).only(done_))) return false;
    reporter_.log().info("the rewind goes on without the row that was skipped");
    ++done_;
    return true;
  }

  /// How many of the entries lie wholly before `row`.
  [[nodiscard]] std::size_t entries_before(std::size_t row) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(owed_->ends, row) -
                                    owed_->ends.begin());
  }

  /// The last of the first `count` entries; for 0, the one before them.
  [[nodiscard]] const Entry& entry(std::size_t count) const {
    return count == 0 ? start_ : owed_->entries[count - 1];
  }

  /// How many rows of its own entry lie before `row`.
  [[nodiscard]] std::size_t part_before(std::size_t row) const {
    const std::size_t whole = entries_before(row);
    return row - (whole == 0 ? 0 : owed_->ends[whole - 1]);
  }

  [[nodiscard]] std::uint64_t rows_left() const {
    const std::uint64_t total = journal_.entries().head().total_rows;
    return total - std::min(total, start_.total_rows + done_);
  }

  Journal& journal_;
  DeadLetters& letters_;
  Tables& tables_;
  Reporter& reporter_;
  std::size_t wanted_;
  Entry start_;
  std::optional<EntryRows> owed_;
  std::unique_ptr<Writer> writer_;
  std::size_t done_ = 0;  ///< Rows of `owed_`.
};

class RewindSource final : public EntrySource {
 public:
  RewindSource(Journal& journal, DeadLetters& letters, Tables& tables, Reporter& reporter,
               std::size_t rows)
      : EntrySource(journal, letters, tables, reporter, rows, journal.entries().rewound()) {}

  [[nodiscard]] Kind kind() const override { return Kind::Journal; }

  void count(Rows /*batch*/, const Attempt& attempt) override { reporter_.redelivered(attempt); }

  void acknowledge(Rows batch, const Attempt& /*attempt*/) override {
    done_ += batch.size();
    journal_.redelivered(entry(entries_before(done_)));
    reporter_.rewound_to(rows_left());
  }

  std::optional<Checkpoint> checkpoint_after(std::size_t rows) override {
    return checkpoint_at(done_ + rows);
  }

 private:
  void read_entries() override {
    Entries& entries = journal_.entries();
    owed_ = entries.read(start_, journal_.rows_done_in(nullptr) + wanted_);
    if (owed_->entries.empty()) {
      entries.reload();
      if (entries.rewound().seq != start_.seq) return;
    } else {
      done_ = std::min(journal_.rows_done_in(&owed_->entries.front()), owed_->rows.size());
      const bool after_trimmed = start_.seq > 0 && start_.seq == entries.state().trimmed.seq;
      if ((report_hole() || after_trimmed) && done_ == 0) letters_.pass_hole(tables_);
    }
    if (done_ < owed_->rows.size()) {
      writer_ = tables_.writer_for_stored(owed_->rows.columns(), Numbers::Overwrite);
      if (!pass_skipped_row()) return;
    }
    // With no row to carry it, the checkpoint must still come to say what the destination has.
    journal_.commit_checkpoint(checkpoint_at(done_));
    journal_.redelivered(entry(entries_before(done_)));
  }

  [[nodiscard]] Checkpoint checkpoint_at(std::size_t row) const {
    const std::size_t whole = entries_before(row);
    if (const std::size_t part = part_before(row))
      return checkpoint_within(entry(whole), entry(whole + 1), part);
    return checkpoint_within(whole == 0 ? Entry() : entry(whole - 1), entry(whole));
  }
};

class FillSource final : public EntrySource {
 public:
  FillSource(Journal& journal, DeadLetters& letters, Tables& tables, Reporter& reporter,
             std::size_t rows)
      : EntrySource(journal, letters, tables, reporter, rows, journal.fills().position().entry) {}

  [[nodiscard]] Kind kind() const override { return Kind::Fill; }

  void store_progress() override { fills_.store_position(); }

  void count(Rows /*batch*/, const Attempt& attempt) override {
    fills_.committed();
    reporter_.redelivered(attempt);
  }

  void acknowledge(Rows batch, const Attempt& /*attempt*/) override {
    done_ += batch.size();
    fills_.advance_to({entry(entries_before(done_)), part_before(done_)});
    reporter_.rewound_to(rows_left());
  }

 private:
  void read_entries() override {
    Entries& entries = journal_.entries();
    const std::size_t part = fills_.position().rows;
    owed_ = entries.read(start_, part + wanted_);
    if (owed_->entries.empty()) {
      const Entry& head = entries.head();
      if (start_.seq < head.seq)
        entries.add_gap({std::max(start_.written_at, Gap::kLongAgo), head.written_at});
      return fills_.finish();
    }
    report_hole();
    done_ = owed_->entries[0].seq == start_.seq + 1 ? std::min(part, owed_->ends[0]) : 0;
    if (done_ == owed_->rows.size()) return fills_.advance_to({owed_->entries.back()});
    writer_ = tables_.writer_for_stored(owed_->rows.columns(), Numbers::Overwrite, &fills_.table());
    if (pass_skipped_row()) fills_.advance_to({entry(entries_before(done_)), part_before(done_)});
  }

  Fills& fills_ = journal_.fills();
};

}  // namespace

void deliver_owed_entries(Loop& loop, Journal& journal, DeadLetters& letters, Tables& tables,
                          Reporter& reporter, std::size_t rows) {
  const std::string table = journal.rewinding() ? "" : journal.fills().table().name;
  try {
    if (table.empty()) {
      RewindSource source(journal, letters, tables, reporter, rows);
      loop.run(source);
    } else {
      FillSource source(journal, letters, tables, reporter, rows);
      loop.run(source);
    }
  } catch (const Error& error) {
    letters.note_hold(error.row());
    if (table.empty()) throw;
    throw error.with_detail(fmt::format(
        "{}{}'replay --table' is filling {}, until that is done or the table leaves 'to'",
        error.detail(), error.detail().empty() ? "" : "; ", table));
  }
}

}  // namespace weeklyd::deliver

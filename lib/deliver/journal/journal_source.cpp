#include "deliver/journal/journal_source.h"

namespace weeklyd::deliver {
namespace {

class JournalSource final : public Source {
 public:
  JournalSource(Journal& journal, DeadLetters& letters, Tables& tables, Reporter& reporter,
                std::size_t rows)
      : journal_(journal),
        letters_(letters),
        tables_(tables),
        reporter_(reporter),
        wanted_(rows),
        start_(journal.entries().rewound()) {}

  [[nodiscard]] Kind kind() const override { return Kind::Journal; }

  Rows read(const Preview& /*preview*/) override {
    if (!owed_) read_entries();
    return Rows(owed_->rows).drop(done_);
  }

  Writer& writer() override { return *writer_; }

  void count(Rows /*batch*/, const Attempt& attempt) override { reporter_.redelivered(attempt); }

  void acknowledge(Rows batch, const Attempt& /*attempt*/) override {
    done_ += batch.size();
    journal_.redelivered(entry(entries_before(done_)));
    reporter_.rewound_to(rows_left());
  }

  void announce(const std::string& pace) override { reporter_.rewinding(rows_left(), pace); }
  std::optional<Checkpoint> checkpoint_after(std::size_t rows) override {
    return checkpoint_at(done_ + rows);
  }

 private:
  void read_entries() {
    Entries& entries = journal_.entries();
    owed_ = entries.read_owed(journal_.rows_done_in(nullptr) + wanted_);
    if (owed_->entries.empty()) {
      entries.reload();
      if (entries.rewound().seq != start_.seq) return;
    } else {
      done_ = std::min(journal_.rows_done_in(&owed_->entries.front()), owed_->rows.size());
      report_hole();
    }
    if (done_ < owed_->rows.size()) {
      writer_ = tables_.writer_for_stored(owed_->rows.columns(), Numbers::Overwrite);
      return;
    }
    // With no row to carry it, the checkpoint must still come to say what the destination has.
    journal_.commit_checkpoint(checkpoint_at(done_));
    journal_.redelivered(entry(entries_before(done_)));
  }

  /// Reports a hole that is about to be passed, before any checkpoint claims that it is.
  void report_hole() {
    Entries& entries = journal_.entries();
    const Entry& first = owed_->entries[0];
    const bool hole = first.follows_hole(start_);
    if (owed_->damaged) reporter_.damaged_entry(first.seq);
    if (owed_->damaged || hole)
      entries.add_gap(
          {start_.seq > 0 || hole ? start_.written_at : first.written_at, first.written_at});
    const bool after_trimmed = start_.seq > 0 && start_.seq == entries.state().trimmed.seq;
    if (done_ == 0 && (owed_->damaged || hole || after_trimmed)) letters_.pass_hole(tables_);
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

  [[nodiscard]] Checkpoint checkpoint_at(std::size_t row) const {
    const std::size_t whole = entries_before(row);
    const std::size_t part = row - (whole == 0 ? 0 : owed_->ends[whole - 1]);
    if (part > 0) return checkpoint_within(entry(whole), entry(whole + 1), part);
    return checkpoint_within(whole == 0 ? Entry() : entry(whole - 1), entry(whole));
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

}  // namespace

void deliver_owed_entries(Loop& loop, Journal& journal, DeadLetters& letters, Tables& tables,
                          Reporter& reporter, std::size_t rows) {
  JournalSource source(journal, letters, tables, reporter, rows);
  loop.run(source);
}

}  // namespace weeklyd::deliver

#include "deliver/journal/journal_source.h"

namespace weeklyd::deliver {

Rows JournalSource::read(const Preview& /*preview*/) {
  if (!owed_) read_entries();
  return Rows(owed_->rows).drop(done_);
}

void JournalSource::read_entries() {
  Entries& entries = journal_.entries();
  owed_ = entries.read_owed(journal_.rows_done_in(nullptr) + wanted_);
  if (owed_->entries.empty()) {
    entries.reload();
    if (entries.rewound().seq != start_.seq) return;
  } else {
    done_ = std::min(journal_.rows_done_in(&owed_->entries.front()), owed_->rows.size());
    report_holes();
  }
  if (done_ < owed_->rows.size()) {
    writer_ = tables_.writer_for_stored(owed_->rows.columns(), Numbers::Overwrite);
    return;
  }
  // With no row to carry it, the checkpoint must still come to say what the destination has.
  journal_.commit_checkpoint(checkpoint_at(done_));
  journal_.redelivered(entry(entries_before(done_)));
}

void JournalSource::acknowledge(Rows batch, const Attempt& attempt) {
  done_ += batch.size();
  reporter_.redelivered(attempt, rows_left());
  journal_.redelivered(entry(entries_before(done_)));
}

void JournalSource::report_holes() {
  const std::vector<Entry>& owed = owed_->entries;
  if (owed_->damaged) {
    reporter_.log().error(fmt::format(
        "journal entry {} is damaged, or from a later weeklyd; the rewind goes on without it",
        owed[0].seq));
    journal_.entries().add_gap(
        {start_.seq == 0 ? owed[0].written_at : start_.written_at, owed[0].written_at});
  }
  for (std::size_t i = 0; i < owed.size(); ++i) {
    if (owed[i].after_hole || owed[i].seq != entry(i).seq + 1)
      journal_.entries().add_gap({entry(i).written_at, owed[i].written_at});
  }
}

std::size_t JournalSource::entries_before(std::size_t row) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(owed_->ends, row) - owed_->ends.begin());
}

Checkpoint JournalSource::checkpoint_at(std::size_t row) const {
  const std::size_t whole = entries_before(row);
  const std::size_t part = row - (whole == 0 ? 0 : owed_->ends[whole - 1]);
  if (part > 0) return checkpoint_within(entry(whole), entry(whole + 1), part);
  return checkpoint_within(whole == 0 ? Entry() : entry(whole - 1), entry(whole));
}

std::uint64_t JournalSource::rows_left() const {
  const std::uint64_t total = journal_.entries().head().total_rows;
  return total - std::min(total, start_.total_rows + done_);
}

}  // namespace weeklyd::deliver

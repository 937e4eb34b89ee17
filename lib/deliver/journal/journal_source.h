#pragma once

#include "deliver/journal/journal.h"
#include "deliver/reporter.h"
#include "deliver/source.h"
#include "deliver/tables.h"

namespace weeklyd::deliver {

/// The next entries that a rewind owes. To acknowledge rows is to move the cursor behind them.
/// Borrows its arguments.
class JournalSource final : public Source {
 public:
  /// `journal` is rewinding. It reads about `rows` rows.
  JournalSource(Journal& journal, Tables& tables, Reporter& reporter, std::size_t rows)
      : journal_(journal),
        tables_(tables),
        reporter_(reporter),
        wanted_(rows),
        start_(journal.entries().rewound()) {}

  [[nodiscard]] Kind kind() const override { return Kind::Journal; }
  Rows read(const Preview& preview) override;
  Writer& writer() override { return *writer_; }
  void acknowledge(Rows batch, const Attempt& attempt) override;
  void announce(const std::string& pace) override { reporter_.rewinding(rows_left(), pace); }
  std::optional<Checkpoint> checkpoint_after(std::size_t rows) override {
    return checkpoint_at(done_ + rows);
  }

 private:
  void read_entries();
  /// Reports the holes that are about to be passed, before any checkpoint claims that they are.
  void report_holes();
  /// How many of the entries lie wholly before `row`.
  [[nodiscard]] std::size_t entries_before(std::size_t row) const;
  /// The last of the first `count` entries; for 0, the one before them.
  [[nodiscard]] const Entry& entry(std::size_t count) const {
    return count == 0 ? start_ : owed_->entries[count - 1];
  }
  [[nodiscard]] Checkpoint checkpoint_at(std::size_t row) const;
  [[nodiscard]] std::uint64_t rows_left() const;

  Journal& journal_;
  Tables& tables_;
  Reporter& reporter_;
  std::size_t wanted_;
  Entry start_;
  std::optional<EntryRows> owed_;
  std::unique_ptr<Writer> writer_;
  std::size_t done_ = 0;  ///< Rows of `owed_`.
};

}  // namespace weeklyd::deliver

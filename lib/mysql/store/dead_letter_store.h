#pragma once

#include "deliver/interfaces/dead_letter_store.h"
#include "mysql/client/connection.h"
#include "mysql/client/row_counter.h"

namespace weeklyd::mysql {

using deliver::Letter;
using deliver::LetterFilter;

/// Those dead letters of one queue that pass a filter, as they were at
/// construction: later ones are left out. Borrows `connection`.
class LetterBox {
 public:
  LetterBox(Connection& connection, const std::string& queue_table, const LetterFilter& filter);

  /// The next letters, oldest first, a few MiB at most. Empty at the end.
  std::vector<Letter> next_page() { return next_wanted(true); }
  /// The same with no payloads, which is much quicker.
  std::vector<Letter> next_headings() { return next_wanted(false); }
  /// The IDs of the next letters, without reading the letters. Empty at the end.
  std::vector<std::uint64_t> next_ids();

 private:
  [[nodiscard]] std::string rest() const;
  std::vector<Letter> read(bool with_payloads);
  std::vector<Letter> next_wanted(bool with_payloads);

  Connection& connection_;
  std::string condition_;
  std::optional<std::string> column_;
  std::uint64_t seen_ = 0;  ///< The highest ID given out.
  std::uint64_t last_ = 0;
};

/// Returns how many were still there.
std::uint64_t remove_letters(Connection& connection, std::span<const std::uint64_t> ids);

/// A queue's rows in weeklyd_dead_letters and its table of parts. Borrows `connection`.
class DeadLetterStore final : public deliver::DeadLetterStore {
 public:
  DeadLetterStore(Connection& connection, std::string pipeline, std::string queue_table);

  void create() override;
  deliver::LetterIds add(std::span<const Refused> letters) override {
    return write(letters, "COMMIT", true);
  }
  void keep(std::span<const Refused> letters) override { write(letters, "COMMIT", false); }
  void rehearse_add(std::span<const Refused> letters) override {
    write(letters, "ROLLBACK", false);
  }
  Pages read(const deliver::LetterFilter& filter) override;
  std::vector<Waiting> waiting() override;
  bool has_skipped(Rows row) override;
  void stop_retrying(std::span<const std::uint64_t> ids) override;
  void remove(std::span<const std::uint64_t> ids) override;

  /// As RowCounter::count().
  std::optional<std::uint64_t> count(Duration budget);

 private:
  std::vector<std::uint64_t> write(std::span<const Refused> letters, std::string_view end,
                                   bool with_ids);

  Connection& connection_;
  std::string pipeline_;
  std::string queue_table_;
  RowCounter counter_;
};

}  // namespace weeklyd::mysql

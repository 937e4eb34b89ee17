#pragma once

#include "mysql/client/connection.h"

namespace weeklyd::mysql {

struct Letter {
  std::uint64_t id = 0;
  std::string failed_at{};  ///< In UTC.
  std::chrono::seconds age{};
  unsigned code = 0;
  std::string reason{};
  std::string payload{};  ///< Whole, for decode_rows().
};

/// Which letters are meant. Each part that is set narrows it.
struct LetterFilter {
  std::optional<std::vector<std::uint64_t>> ids{};
  std::optional<unsigned> code{};
  std::optional<Duration> older_than{};
  std::optional<Duration> newer_than{};
};

/// An operator's view of those dead letters of one queue that pass a filter, as they were at
/// construction: later ones are left out. Borrows `connection`.
class LetterBox {
 public:
  LetterBox(Connection& connection, const std::string& queue_table, const LetterFilter& filter);

  /// The next letters, oldest first, a few MiB at most. Empty at the end.
  std::vector<Letter> next_page();
  /// The IDs of the next letters, without reading the letters. Empty at the end.
  std::vector<std::uint64_t> next_ids();

  /// Returns how many were still there.
  std::uint64_t remove(std::span<const std::uint64_t> ids);

 private:
  [[nodiscard]] std::string rest() const;

  Connection& connection_;
  std::string condition_;
  std::uint64_t seen_ = 0;  ///< The highest ID given out.
  std::uint64_t last_ = 0;
};

}  // namespace weeklyd::mysql

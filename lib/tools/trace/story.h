#pragma once

#include "core/clock.h"
#include "core/rows.h"
#include "mysql/destination/mapping.h"

/// What `weeklyd trace` finds, as plain values.
namespace weeklyd::trace {

/// What a row does to one of the destination's tables.
struct Effect {
  std::shared_ptr<const mysql::Mapping> mapping;
  RowBuffer values;  ///< One row, with the columns that `mapping` numbers.
  bool deletes = false;

  [[nodiscard]] Value version() const {
    const mysql::Copy& last = mapping->copies.back();
    return last.version ? values.value(0, last.index) : std::nullopt;
  }
};

/// Where and when a row was seen.
struct Place {
  enum class Kind { Delivered, Dead, Waiting };

  Kind kind = Kind::Waiting;
  std::optional<UnixTime> at{};
  std::uint64_t number = 0;  ///< Of its journal entry or its letter, or of the rows before it.
  unsigned code = 0;         ///< With the next, of a letter.
  std::string reason{};
  bool owed = false;  ///< A rewind has yet to deliver it again.
};

struct Sighting {
  Place place;
  RowBuffer row;
  std::vector<Effect> effects{};  ///< None if the destination could not be asked.
  bool dropped = false;           ///< It matches no table, which the configuration allows.
  bool guessed = false;           ///< A computed column fails for it, but its text has the value.
  double order = 0;               ///< From its counter or its time in the queue, if it has either.
};

/// The terms, as a condition on one of the destination's tables.
struct Filter {
  std::shared_ptr<const mysql::Mapping> mapping;
  std::string sql;
  bool by_key;  ///< It names only columns of the key, so every delivery of a row meets it or none.
};

/// What one queue's server has.
struct QueueStory {
  std::vector<Sighting> sightings{};  ///< Within each kind, oldest first.
  std::uint64_t left_out = 0;         ///< There were too many.
  std::uint64_t unknown = 0;  ///< Letters and waiting rows for which a computed column fails.
  bool searched = false;      ///< To the end.
  bool paused = false;
  std::optional<UnixTime> journal_from{};  ///< Its oldest entry.
  std::vector<UnixTime>
      holes{};  ///< The first few entries before which rows are missing, or damaged.
  std::vector<Filter> filters{};
  std::vector<std::string> problems{};
  std::vector<std::string> unknown_columns{};  ///< Messages. If there is any, nothing was searched.
};

/// What a destination's table has now under one key.
struct Presence {
  enum class Verdict {
    Same,         ///< As the last delivery.
    Differs,      ///< From that.
    Missing,      ///< It was delivered, and is not there.
    Deleted,      ///< By the last delivery.
    NotDeleted,   ///< In spite of the last delivery.
    NotYet,       ///< No delivery was found, and it is not there.
    Unexplained,  ///< No delivery was found, and it is there.
  };

  std::string table;
  Verdict verdict;
  RowBuffer key;
  std::optional<RowBuffer> row{};        ///< The columns that weeklyd writes.
  std::optional<RowBuffer> delivered{};  ///< Those that differ, as they were delivered.
  std::optional<UnixTime> delivered_at{};
  bool by_key = false;         ///< If not, a later delivery may have gone unseen.
  bool owed = false;           ///< A rewind has yet to repeat that delivery.
  bool refused_since = false;  ///< A later dead letter has this key.
};

}  // namespace weeklyd::trace

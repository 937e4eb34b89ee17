#pragma once

#include <map>
#include <unordered_map>

#include "deliver/interfaces/dead_letter_store.h"
#include "deliver/interfaces/writer.h"

namespace weeklyd::deliver {

/// Whether a row that was refused with this code may only have come too early: its parent or its
/// partition is missing, or it deletes a parent whose children have yet to go.
bool may_be_early(unsigned code);

/// The dead letters of one queue that are being tried again: when each is due, and which of them a
/// later row has overtaken. No I/O, and the time is passed in.
class WaitingLetters {
 public:
  /// Any more are left to the operator.
  static constexpr std::size_t kMost = 100'000;
  static constexpr auto kPatience = 1h;

  /// A place in the order of a queue's rows. A rewind's rows are older than any that waits from the
  /// queue: had one of its key been newer, it would have overtaken that one.
  struct Position {
    static constexpr std::uint64_t kLast = UINT64_MAX;  ///< For a row that is no letter.

    bool from_queue = true;
    std::uint64_t id = kLast;

    [[nodiscard]] auto rank() const { return std::pair(from_queue, id); }
  };
  /// A row's key in one of the tables that it goes to.
  struct Place {
    Key key;  ///< Its image starts with the table's name.
    std::optional<std::string> version{};
    std::size_t table = 0;
  };

  struct Row {
    std::vector<Place> places;
    Position position;
  };

  struct Overtaken {
    LetterIds superseded;  ///< To write them now would only undo the later row.
    LetterIds doubtful;    ///< That may be so. They are for the operator.
  };

  [[nodiscard]] std::size_t size() const { return letters_.size(); }
  [[nodiscard]] Position position_of(std::uint64_t id) const {
    return letters_.at(id).row.position;
  }

  /// Those whose rows were refused in a rewind.
  [[nodiscard]] LetterIds from_journal() const;

  void add(Row letter, TimePoint failed_at, TimePoint now);
  void remove(std::uint64_t id);

  /// `row` has been committed. Adds the letters before it to `overtaken`, and removes them. One
  /// that it overtakes in only some of its tables is doubtful, unless versions protect those.
  void overtake(const Row& row, const Writer::Plan& plan, Overtaken& overtaken);

  /// Up to `most` letters whose turn has come, in order. Their next turns are set.
  LetterIds take_due(TimePoint now, std::size_t most);
  /// Up to `most` that were tried after waiting for kPatience, counted from `start` at the
  /// earliest.
  [[nodiscard]] LetterIds expired(std::optional<TimePoint> start, std::size_t most) const;

 private:
  struct Letter {
    Row row;
    TimePoint failed_at;
    TimePoint known_since;  ///< The pauses between its tries grow from then on.
    TimePoint due;
    TimePoint tried_at{};
    unsigned tries = 0;
  };

  std::map<std::uint64_t, Letter> letters_;
  std::unordered_multimap<std::string_view, std::uint64_t> by_key_;  ///< Views into `letters_`.
};

}  // namespace weeklyd::deliver

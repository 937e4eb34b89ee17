#pragma once

#include <map>

#include "deliver/interfaces/writer.h"

/// Why an operator's retry leaves a letter alone. Each result has an entry for each row, which is
/// empty if the row may be written. Outside a transaction.
namespace weeklyd::deliver {

using Doubts = std::vector<std::string>;

/// Of rows that might undo a later change.
Doubts doubts_about_order(Writer& writer, Rows rows);

/// Keeps a correction from putting one row in another's place, or in none.
class ChangedKeys {
 public:
  /// For one row: the image of its key in each table that gets it, under that table's number.
  using Keys = std::map<std::size_t, std::string>;
  static std::vector<Keys> keys_of(Writer& writer, Rows rows);

  /// With `take_keys`, a letter may get the key of a row that the destination had before.
  explicit ChangedKeys(bool take_keys) : take_keys_(take_keys) {}

  /// `former` has each row's keys before its correction, as far as it had any.
  Doubts judge(Writer& writer, Rows corrected, std::span<const Keys> former);

 private:
  bool take_keys_;
  /// For each table and key that has been let through: whether it is new to its letter.
  std::map<std::pair<std::size_t, std::string>, bool> given_;
};

}  // namespace weeklyd::deliver

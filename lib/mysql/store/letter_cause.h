#pragma once

#include "deliver/interfaces/dead_letter_store.h"

namespace weeklyd::mysql {

/// What a dead letter's reason says, without what differs from row to row.
struct LetterCause {
  std::string table{};   ///< Empty if the reason names none, like the next.
  std::string column{};  ///< The destination's, or the name of a unique key.
  std::string text{};
};

LetterCause cause_of(const deliver::Letter& letter);

}  // namespace weeklyd::mysql

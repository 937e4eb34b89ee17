#pragma once

#include "core/row_format.h"
#include "core/text.h"
#include "deliver/interfaces/queue.h"

/// The short name by which an operator says which row is meant. It shows none of the row's values.
namespace weeklyd::deliver {

constexpr std::size_t kDigestLength = 8;

/// Of the first of some `rows` of `window`. It does not depend on how the destination has them
/// read.
inline std::string digest_of(const Window& window, Rows rows) {
  return md5(window.fingerprints_of(rows.take(1))).substr(0, kDigestLength);
}

/// Of the first of some `rows` from the journal.
inline std::string digest_of(Rows rows) {
  return md5(encode_rows(rows.take(1))).substr(0, kDigestLength);
}

}  // namespace weeklyd::deliver

#pragma once

#include <stdexcept>

#include "core/rows.h"

/// Rows as they are stored beside a queue, with the names and types of their columns.
/// The format is described in docs/internals.md, and every later release must still read it.
namespace weeklyd {

class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string encode_rows(Rows rows);

/// What encode_rows() gave, made smaller if it is large enough to gain by it.
std::string compress(std::string encoded);

/// Reads either form. Throws FormatError if `bytes` are damaged, or were written by a later
/// release.
RowBuffer decode_rows(std::string_view bytes);

}  // namespace weeklyd

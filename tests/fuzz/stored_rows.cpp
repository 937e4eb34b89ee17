// Dead letters and journal entries: any bytes are refused, or give rows that can be stored again
// and checked against any column type that they name.

#include "core/row_format.h"
#include "mysql/destination/fit.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace weeklyd;
  std::optional<RowBuffer> rows;
  try {
    rows = decode_rows({data, size});
  } catch (const FormatError&) {
    return 0;
  }
  const std::string stored = encode_rows(Rows(*rows));
  if (encode_rows(Rows(decode_rows(compress(stored)))) != stored) std::abort();
  const Type& from = rows->columns().front().type;
  const Type& to = rows->columns().back().type;
  if (rows->size() > 0 && mysql::narrower(from, to))
    mysql::silent_change(rows->value(0, 0).value_or(""), from, to);
  return 0;
}
